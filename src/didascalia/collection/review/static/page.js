const $ = (id) => document.getElementById(id);
const box = $("text");
const FILTERS = ["show", "split", "find"];
const GLANCE = 500; // milliseconds: nobody judges a caption sooner, so that Enter was a slip
let item = null;
let busy = false;
let shownAt = 0;

const original = () => item.text ?? item.machine;
const filters = () => Object.fromEntries(FILTERS.map((id) => [id, $(id).value]));
const session = () => (item ? { study: item.study, language: item.language } : {});

async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server is not running. Start `didascalia review` and try again.");
  });
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error);
  return { answer, ok: response.ok };
}

async function show(path, query = filters()) {
  item = (await ask(`${path}?${new URLSearchParams({ ...session(), ...query })}`)).answer;
  const splits = Object.entries(item.progress);
  const finished = splits.every(([, [done, total]]) => done === total);
  if ($("split").length === 1) splits.forEach(([split]) => $("split").add(new Option(split)));
  $("bar").max = item.progress[item.split][1];
  $("bar").value = item.progress[item.split][0];
  $("progress").textContent = splits.map(([split, [done, total]]) => `${split} ${done} of ${total}`).join(" · ");
  const confidence = item.confidence === null ? [] : [`confidence ${item.confidence}`];
  const place = [`${item.number + 1} of ${item.count}`, item.split, item.image, ...confidence, item.status];
  $("place").textContent = place.join(" · ");
  $("source").textContent = item.source;
  $("machine").textContent = item.machine;
  $("message").textContent = finished ? `Everything is reviewed. ${item.closing_words}` : "";
  $("withdraw").disabled = item.text === null;
  box.lang = item.language;
  box.value = original();
  $("photograph").src = `/images/${item.number}?${new URLSearchParams({ image: item.image })}`;
  await $("photograph").decode().catch(() => ($("message").textContent = "The photograph cannot be shown."));
  shownAt = performance.now();
  remember();
}

// The place is kept in the address, and so outlives a reload.
function remember() {
  history.replaceState(null, "", `#${new URLSearchParams({ ...session(), ...filters(), number: item.number })}`);
}

async function start() {
  const kept = new URLSearchParams(location.hash.slice(1));
  await show("/undecided/0");
  if (kept.get("study") !== item.study || kept.get("language") !== item.language) return;
  FILTERS.forEach((id) => ($(id).value = kept.get(id)));
  await show(`/items/${kept.get("number")}`, {});
}

async function send(text) {
  const { number, image, source } = item;
  const { answer, ok } = await ask("/decisions", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...session(), number, image, source, text, seen: item.text }),
  });
  item.text = answer.text;
  if (!ok) throw new Error(`Not saved: elsewhere this became “${original()}”. Enter saves yours; Esc takes that.`);
  box.value = original();
}

async function save() {
  if (box.value === original() && performance.now() - shownAt < GLANCE) return;
  await send(box.value);
  await show(`/undecided/${item.number + 1}`).catch(async (error) => {
    await show(`/items/${item.number}`, {});
    throw new Error(`Saved. ${error.message}`);
  });
}

async function withdraw() {
  await send(null);
  await show(`/items/${item.number}`, {});
}

async function go(number, query) {
  if (box.value !== original()) throw new Error("Save with Enter, or undo with Esc, before you move on.");
  await show(`/items/${number}`, query);
}

async function jump() {
  const number = $("number").valueAsNumber;
  if (!(Number.isInteger(number) && number >= 1 && number <= item.count)) {
    throw new Error(`Give a number from 1 to ${item.count}.`);
  }
  await go(number - 1, {});
}

// One action at a time.
async function act(action, refocus = true) {
  if (busy) return;
  busy = box.readOnly = true;
  await action().catch((error) => ($("message").textContent = error.message));
  busy = box.readOnly = false;
  // On a phone the focus would raise the keyboard over the photograph.
  if (refocus && !matchMedia("(pointer: coarse)").matches) box.focus();
}

const keys = {
  Enter: save,
  PageUp: () => go(item.number - 1, { ...filters(), back: "" }),
  PageDown: () => go(item.number + 1),
  Escape: async () => (box.value = original()),
};
box.addEventListener("keydown", (event) => {
  // Enter also ends a word in an input method for Chinese or Japanese.
  if (!keys[event.key] || event.isComposing) return;
  event.preventDefault();
  if (!event.repeat) act(keys[event.key]);
});
const onEnter = (action) => (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  act(action);
};
$("save").onclick = () => act(keys.Enter);
$("back").onclick = () => act(keys.PageUp);
$("skip").onclick = () => act(keys.PageDown);
$("withdraw").onclick = () => act(withdraw);
$("show").onchange = $("split").onchange = () => act(() => go(0), false);
$("find").onkeydown = onEnter(() => go(0));
$("number").onkeydown = onEnter(jump);
addEventListener("beforeunload", (event) => item && box.value !== original() && event.preventDefault());
act(start);
