const $ = (id) => document.getElementById(id);
const box = $("text");
const FILTERS = ["show", "split", "find"];
const GLANCE = 500; // milliseconds: nobody judges a caption or a warning sooner, so that was a slip
let item = null; // the caption in the box
let cards = []; // those on the contact sheet
let withdrawn = null; // the item as it was before Withdraw
let saved = []; // the numbers that Back retraces
let shownAt = 0;
let warnedAt = -GLANCE;
let warningsSeen = 0;
let busy = false;
const waiting = []; // keys that came while the page was busy
const pictures = new Map(); // by number: an <img>, and the promise that it can be drawn

const isSheet = () => document.body.classList.contains("sheet");
const caption = (of = item) => of.text ?? of.machine;
const filters = () => Object.fromEntries(FILTERS.map((id) => [id, $(id).value]));
const isRating = () => item?.marks.includes("right");
const address = (path, query) => `${path}?${new URLSearchParams(query)}`;
const isFresh = (moment) => performance.now() - moment < GLANCE;
const say = (text) => ($("message").textContent = text);

async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server is not running. Start its command and try again.");
  });
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error);
  return { answer, ok: response.ok };
}

function showProgress(about) {
  const splits = Object.entries(about.progress);
  if ($("split").length === 1) {
    splits.forEach(([split]) => $("split").add(new Option(split)));
    $("split").parentElement.hidden = splits.length === 1;
    $("unusable").hidden = !about.marks.includes("unusable");
    document.body.classList.toggle("rating", isRating());
    for (const status of [...(isRating() ? [] : ["accepted", "corrected"]), ...about.marks]) $("show").add(new Option(status));
  }
  [$("bar").max, $("bar").value] = [...about.progress[item.split]].reverse();
  $("progress").textContent = splits.map(([split, [done, total]]) => `${split} ${done} of ${total}`).join(" · ");
  say(splits.every(([, [done, total]]) => done === total) ? `Everything is reviewed. ${about.closing_words}` : "");
  $("warning").textContent = [about.warning ?? "", ...about.warnings.slice(warningsSeen)].join(" ").trim();
  warningsSeen = about.warnings.length;
}

function showStatus() {
  $("place").textContent = [`${item.number + 1} of ${item.count}`, item.image, ...item.notes, item.status].join(" · ");
  for (const id of ["source", "machine", "label"]) $(id).textContent = item[id];
  if (isRating()) $("source").textContent = item.machine;
  $("draft").hidden = !item.machine;
  $("withdraw").disabled = item.status === "open";
}

// It takes Withdraw's place, so that no other button moves under a second click.
function offerRestore(isOffered) {
  [$("restore").hidden, $("withdraw").hidden] = [!isOffered, isOffered];
}

function picture(number) {
  if (!pictures.has(number)) {
    const image = Object.assign(new Image(), { id: "photograph", alt: "The photograph" });
    image.src = `images/${number}`;
    pictures.set(number, { image, ready: image.decode().then(() => true, () => false) });
  }
  return pictures.get(number);
}

// The caption and the photograph change together. One that is still coming leaves the frame empty.
async function show(path, query = filters()) {
  const shown = (await ask(address(path, query))).answer;
  item = shown;
  withdrawn = null;
  setMode(false);
  showProgress(item);
  showStatus();
  offerRestore(false);
  box.lang = item.language;
  box.value = caption();
  const { image, ready } = picture(item.number);
  $("frame").classList.remove("zoomed");
  $("frame").replaceChildren(image);
  shownAt = Infinity;
  ready.then(async (isDrawn) => {
    if (item !== shown) return;
    shownAt = performance.now();
    if (!isDrawn && pictures.delete(item.number)) say("The photograph cannot be shown.");
    for (const number of [...pictures.keys()].slice(0, -8)) pictures.delete(number);
    await new Promise((go) => setTimeout(go, GLANCE / 2)); // drawing this one comes first
    for (const number of shown.ahead) if (item === shown) await picture(number).ready;
  });
  // The place is kept in the address, and so outlives a reload.
  history.replaceState(null, "", address("", { ...filters(), number: item.number }).replace("?", "#"));
}

function zoom(event) {
  const frame = $("frame");
  const { left, top, width, height } = frame.getBoundingClientRect();
  const [x, y] = event?.clientX ? [event.clientX - left, event.clientY - top] : [width / 2, height / 2];
  if (!frame.classList.toggle("zoomed")) return;
  $("photograph").src = address(`images/${item.number}`, { size: "zoom" });
  frame.scrollTo(3 * x - width / 2, 3 * y - height / 2);
}

async function start() {
  const kept = new URLSearchParams(location.hash.slice(1));
  await show("undecided/0");
  if (!kept.has("number")) return;
  FILTERS.forEach((id) => ($(id).value = kept.get(id)));
  await show(`items/${kept.get("number")}`, {});
}

// Says whether it was saved. Either way, `about` becomes what the server has now.
async function send(about, decision) {
  const { number, machine, status } = about;
  const sent = { number, seen: about.text, shown: { machine, status } };
  const { answer, ok } = await ask("decisions", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...sent, ...decision }),
  });
  Object.assign(about, answer);
  return ok;
}

// `button` is the one that made a decision other than the text in the box.
async function decide(decision, button) {
  const isSaved = await send(item, decision);
  if (isSaved || button) box.value = caption();
  if (isSaved) return;
  warnedAt = performance.now();
  showStatus();
  const cure = button ? `Press ${button.textContent} again to overrule that.` : "Enter saves yours; Esc takes that.";
  throw new Error(`Not saved: elsewhere this became “${caption()}” (${item.status}). ${cure}`);
}

async function decideAndGoOn(decision, button) {
  if (isFresh(warnedAt) || (box.value === caption() && isFresh(shownAt))) return;
  await decide(decision, button);
  saved.push(item.number);
  await show(`undecided/${item.number + 1}`).catch(async (error) => {
    await show(`items/${saved.pop()}`, {});
    throw new Error(`Saved. ${error.message}`);
  });
}

function refuseToLoseTyping() {
  if (box.value !== caption()) throw new Error("Save with Enter, or undo your typing with Esc, before you move on.");
}

async function withdraw() {
  refuseToLoseTyping();
  if (isFresh(warnedAt) || item.status === "open") return;
  const before = { text: item.text || null, mark: item.marks.find((mark) => mark === item.status) };
  await decide({ text: null }, $("withdraw"));
  await show(`items/${item.number}`, {});
  withdrawn = before;
  offerRestore(true);
}

async function restore() {
  refuseToLoseTyping();
  if (!withdrawn || isFresh(warnedAt) || isFresh(shownAt)) return;
  await decide(withdrawn, $("restore"));
  await show(`items/${item.number}`, {});
}

async function go(number, query) {
  refuseToLoseTyping();
  await (isSheet() ? showSheet(number, query) : show(`items/${number}`, query));
  saved = [];
}

async function back() {
  if (isSheet()) return showSheet(cards[0].number, { ...filters(), back: "" });
  if (!saved.length) return go(item.number - 1, { ...filters(), back: "" });
  refuseToLoseTyping();
  await show(`items/${saved.at(-1)}`, {});
  saved.pop();
}

async function jump() {
  const number = $("number").valueAsNumber;
  if (!(Number.isInteger(number) && number >= 1 && number <= item.count)) {
    throw new Error(`Give a number from 1 to ${item.count}.`);
  }
  await go(number - 1, {});
}

function setMode(sheet) {
  document.body.classList.toggle("sheet", sheet);
  $("sheet").textContent = sheet ? "One by one" : "Contact sheet";
}

async function showSheet(first, query = filters()) {
  refuseToLoseTyping();
  const { answer } = await ask(address(`sheet/${first}`, query));
  if (!answer.items.length) throw new Error("No more captions are like that.");
  cards = answer.items;
  setMode(true);
  showProgress(answer);
  $("download").href = address("contact-sheet.html", filters());
  $("cards").replaceChildren(...cards.map(newCard));
  scrollTo(0, 0);
}

function newCard(card) {
  card.figure = $("card").content.firstElementChild.cloneNode(true);
  const [image, [accept, open]] = [card.figure.querySelector("img"), card.figure.querySelectorAll("button")];
  card.shownAt = Infinity;
  image.onload = () => (card.shownAt = performance.now());
  image.src = address(`images/${card.number}`, { size: "sheet" });
  image.onclick = open.onclick = () => act(() => show(`items/${card.number}`, {}));
  accept.onclick = () => act(() => acceptCards([card]));
  return drawCard(card);
}

function drawCard(card) {
  const [image, note, text, accept] = ["img", ".note", ".caption", "button"].map((part) => card.figure.querySelector(part));
  note.textContent = [card.source, card.warning].filter(Boolean).join(" · ");
  image.alt = text.textContent = caption(card);
  image.title = [card.image, ...card.notes].join(" · ");
  accept.textContent = card.status === "open" ? "Accept" : card.status;
  accept.disabled = card.status !== "open" || !caption(card);
  card.figure.className = card.status;
  return card.figure;
}

// Only those whose photograph has been there for a glance.
async function acceptCards(chosen) {
  let changed = 0;
  for (const card of chosen.filter((c) => c.status === "open" && caption(c) && !isFresh(c.shownAt))) {
    if (!(await send(card, { text: caption(card) })) && ++changed) card.shownAt = performance.now();
    drawCard(card);
  }
  showProgress((await ask(address("sheet/0", {}))).answer);
  if (changed) throw new Error(`Not saved: ${changed} changed elsewhere. Read them again.`);
}

// One action at a time. What is typed meanwhile follows it, in order.
async function act(action, refocus = true) {
  if (busy) return void waiting.push({ action });
  busy = true;
  for (let next = { action }; next; next = waiting.shift()) {
    if (next.edit) next.edit();
    else await next.action().catch(failed);
  }
  busy = false;
  // On a phone the focus would raise the keyboard over the photograph.
  if (refocus && !isSheet() && !matchMedia("(pointer: coarse)").matches) box.focus();
}

// After a message, what was typed is kept, but nothing that was asked for is done.
function failed(error) {
  say(error.message);
  waiting.splice(0, Infinity, ...waiting.filter((next) => next.edit));
}

const marking = (mark) => async () => (refuseToLoseTyping(), decideAndGoOn({ text: null, mark }, $(mark)));
const actions = {
  ...Object.fromEntries(["unusable", "right", "wrong"].map((mark) => [mark, marking(mark)])),
  save: () => decideAndGoOn({ text: box.value }),
  skip: () => go((isSheet() ? cards.at(-1) : item).number + 1),
  undo: async () => (box.value = caption()),
  zoom: async () => zoom(),
  sheet: () => (isSheet() ? show(`items/${cards[0].number}`, {}) : showSheet(item.number)),
  accept: () => acceptCards(cards),
  back,
  withdraw,
  restore,
};
for (const [id, action] of Object.entries(actions)) $(id).onclick = () => act(action);
$("frame").onclick = zoom;
$("show").onchange = $("split").onchange = () => act(() => go(0), false);

// Enter in a field stays in that field, so that a second one decides nothing.
let lastFound = null;
const fields = {
  find: () => go(lastFound === (lastFound = $("find").value) && !isSheet() ? item.number + 1 : 0),
  number: jump,
};
const KEYS = { PageUp: "back", PageDown: "skip", Escape: "undo", Enter: "save" };
const RATING_KEYS = { y: "right", n: "wrong", u: "withdraw", arrowleft: "back", arrowright: "skip" };
const ALT_KEYS = { z: "zoom", c: "sheet" };
// Alt+C is no shortcut where it types ç. On a keyboard without Latin letters, the keys in the same places are.
const latin = ({ key, code }) => (/^(?!\p{sc=Latin})\p{L}$/u.test(key) ? code.replace("Key", "") : key).toLowerCase();
addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing) return; // Enter also ends a word in an input method for Chinese or Japanese
  const isField = target.matches("input, select");
  let name = event.altKey && !event.ctrlKey ? ALT_KEYS[latin(event)] : KEYS[key];
  if (isRating()) name = !(isField || event.altKey || event.ctrlKey || event.metaKey) && RATING_KEYS[latin(event)];
  if (key === "Enter" && (isField || isSheet() || target.matches("button, a"))) {
    if (fields[target.id] && !event.repeat) act(fields[target.id], false);
  } else if (name) {
    event.preventDefault();
    if (!event.repeat) act(actions[name]);
  } else if (busy && target === box && (CARET[key] || (key === "a" && (event.ctrlKey || event.metaKey)))) {
    event.preventDefault();
    waiting.push({ edit: CARET[key] ?? (() => box.select()) });
  } else if (!isField && /^(\S|Backspace)$/u.test(key) && !event.ctrlKey && !event.metaKey) {
    box.focus();
  }
});

// Typing that comes between Enter and the next caption is meant for the next caption.
const moveTo = (place) => box.setSelectionRange(Math.max(place, 0), Math.max(place, 0));
const CARET = {
  Home: () => moveTo(0),
  End: () => moveTo(box.value.length),
  ArrowLeft: () => moveTo(box.selectionStart - 1),
  ArrowRight: () => moveTo(box.selectionEnd + 1),
};
box.addEventListener("beforeinput", (event) => {
  if (!busy || !event.cancelable) return;
  event.preventDefault();
  const { data, inputType } = event;
  const edit = () => {
    let [from, to] = [box.selectionStart, box.selectionEnd];
    if (from === to && inputType.endsWith("Backward")) from -= [...box.value.slice(0, from)].at(-1)?.length ?? 0;
    if (from === to && inputType.endsWith("Forward")) to += [...box.value.slice(to)][0]?.length ?? 0;
    box.setRangeText(data ?? "", from, to, "end");
  };
  waiting.push({ edit });
});
addEventListener("beforeunload", (event) => item && box.value !== caption() && event.preventDefault());
act(start);
