const $ = (id) => document.getElementById(id);
const GLANCE = 300; // milliseconds: nobody judges a caption sooner, so that key was a slip
let captions = [];
let number = 0;
let shown = null; // the photograph on the page
let shownAt = 0;
let busy = false;

async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server is not running. Start `didascalia rate` and try again.");
  });
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

// `place` is asked once the ratings are fresh, since a sheet may have been imported.
async function show(place) {
  const ratings = await ask("ratings");
  for (const caption of captions) caption.right = ratings[caption.id] ?? null;
  number = (place() + captions.length) % captions.length;
  const { id, photograph, text, right } = captions[number];
  const done = captions.filter((caption) => caption.right !== null).length;
  $("message").textContent = done < captions.length ? "" : "All are rated. Press Ctrl-C in the terminal for the counts.";
  if (photograph !== shown) {
    $("caption").textContent = ""; // never a new caption under the old photograph
    $("photograph").src = `images/${id}`;
    await $("photograph").decode().catch(() => ($("message").textContent = "The photograph cannot be shown."));
    shown = photograph;
  }
  $("caption").textContent = text;
  $("place").textContent = `Caption ${number + 1} of ${captions.length} · ${done} rated`;
  Object.assign($("bar"), { max: captions.length, value: done });
  $("right").ariaPressed = right === true;
  $("wrong").ariaPressed = right === false;
  $("withdraw").disabled = right === null;
  shownAt = performance.now();
}

function nextOpen(start) {
  const later = captions.findIndex((caption, place) => place >= start && caption.right === null);
  const first = captions.findIndex((caption) => caption.right === null);
  return [later, first, number].find((place) => place >= 0);
}

async function rate(right) {
  if (performance.now() - shownAt < GLANCE) return;
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ right }) };
  await ask(`ratings/${captions[number].id}`, options);
  await show(() => (right === null ? number : nextOpen(number)));
}

// One action at a time.
async function act(action) {
  if (busy) return;
  busy = true;
  await action().catch((error) => ($("message").textContent = error.message));
  busy = false;
}

const actions = {
  right: () => rate(true),
  wrong: () => rate(false),
  withdraw: () => rate(null),
  back: () => show(() => number - 1),
  skip: () => show(() => number + 1),
};
const keys = { y: "right", n: "wrong", u: "withdraw", arrowleft: "back", arrowright: "skip" };
for (const [id, action] of Object.entries(actions)) $(id).onclick = () => act(action);
addEventListener("keydown", (event) => {
  // On a keyboard without Latin letters, the keys in the same places do.
  const latin = /^[ -~]+$/.test(event.key) ? event.key : event.code.replace("Key", "");
  const action = actions[keys[latin.toLowerCase()]];
  if (action && !(event.repeat || event.ctrlKey || event.metaKey || event.altKey)) act(action);
});
addEventListener("focus", () => act(() => show(() => number)));
act(async () => {
  captions = await ask("captions");
  await show(() => nextOpen(0));
});
