const $ = (id) => document.getElementById(id);
const box = $("text");
let item = null;
let busy = false;

const original = () => item.text ?? item.machine;

async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server is not running. Start `didascalia review` and try again.");
  });
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error);
  return { answer, ok: response.ok };
}

async function show(path) {
  item = (await ask(path)).answer;
  const splits = Object.entries(item.progress);
  const finished = splits.every(([, [done, total]]) => done === total);
  $("bar").max = item.progress[item.split][1];
  $("bar").value = item.progress[item.split][0];
  $("progress").textContent = splits.map(([split, [done, total]]) => `${split} ${done} of ${total}`).join(" · ");
  $("photograph").src = `/images/${item.number}`;
  $("place").textContent = `${item.split} · ${item.image} · ${item.text === null ? "to review" : "reviewed"}`;
  $("source").textContent = item.source;
  $("machine").textContent = item.machine;
  $("message").textContent = finished ? "Everything is reviewed. Run `snakemake` to score with it." : "";
  box.lang = item.language;
  box.value = original();
}

async function save() {
  const { number, image, source } = item;
  const { answer, ok } = await ask("/decisions", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ number, image, source, text: box.value, seen: item.text }),
  });
  item.text = answer.text;
  if (!ok) throw new Error(`Not saved: elsewhere this became “${answer.text}”. Enter saves yours; Esc takes that.`);
  await show(`/undecided/${number + 1}`);
}

async function move(by) {
  if (box.value !== original()) throw new Error("Save with Enter, or undo with Esc, before you move on.");
  await show(`/items/${item.number + by}`);
}

// One action at a time, so that a quick second Enter cannot accept a caption unseen.
async function act(action) {
  if (busy) return;
  busy = box.readOnly = true;
  await action().catch((error) => ($("message").textContent = error.message));
  busy = box.readOnly = false;
  box.focus();
}

const keys = {
  Enter: save,
  PageUp: () => move(-1),
  PageDown: () => move(1),
  Escape: async () => (box.value = original()),
};
box.addEventListener("keydown", (event) => {
  // Enter also ends a word in an input method for Chinese or Japanese.
  if (!keys[event.key] || event.isComposing) return;
  event.preventDefault();
  if (!event.repeat) act(keys[event.key]);
});
$("save").onclick = () => act(keys.Enter);
$("back").onclick = () => act(keys.PageUp);
$("skip").onclick = () => act(keys.PageDown);
addEventListener("beforeunload", (event) => item && box.value !== original() && event.preventDefault());
act(() => show("/undecided/0"));
