const $ = (id) => document.getElementById(id);
const fields = [...document.querySelectorAll("[data-field]")];
const idle = { heading: $("describe").textContent, sheet: $("sheet").firstElementChild };
const PAUSE_MS = 200;

let recorded = null; // the inputs of the parcel that was looked up
let sheetsAsked = 0; // answers may arrive out of order, and only the latest counts
let searchesAsked = 0;

async function ask(path, options) {
  // Against `location`, which unlike the document's own address never holds a password.
  const response = await fetch(new URL(path, location.href), options).catch(() => {
    throw new Error("The service did not answer. Check that it is running.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: "The service failed." }));
  throw Object.assign(new Error(problem.detail), { field: problem.field });
}

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

// The property and its sheet

// What a control shows for a recorded cell. A text box cannot hold a line break.
const onRecord = (field) => String(recorded?.[field.dataset.field] ?? "").replace(/[\r\n]/g, "");
const changed = () => fields.filter((field) => field.value !== onRecord(field));

function fill(inputs) {
  recorded = inputs;
  for (const field of fields) {
    const text = onRecord(field);
    field.querySelector(".own")?.remove();
    if (field.options && ![...field.options].some((option) => option.value === text)) {
      field.add(Object.assign(new Option(text, text), { className: "own" }));
    }
    field.value = text;
    // With its id, a sold parcel is still kept from seeing its own price.
    field.readOnly = Boolean(inputs) && field.dataset.role === "id";
  }
  $("describe").textContent = inputs ? "Change a feature" : idle.heading;
}

function mark(faulty) {
  const edits = recorded ? changed() : [];
  for (const field of fields) {
    const isEdit = edits.includes(field);
    field.classList.toggle("changed", isEdit);
    field.nextElementSibling.textContent = isEdit ? `was ${onRecord(field) || "blank"}` : "";
    field.ariaInvalid = String(field.dataset.field === faulty);
    if (field.dataset.field === faulty) field.closest("details")?.setAttribute("open", "");
  }
  $("undo").hidden = !edits.length;
}

function show({ value = "", move = "", supposing = "", fault }) {
  $("value").textContent = value;
  $("move").textContent = move;
  $("supposing").textContent = supposing;
  $("fault").textContent = fault?.message.replace(/^Row 1, field /, "") ?? "";
  mark(fault?.field);
}

async function appraise() {
  const turn = ++sheetsAsked;
  const edits = changed().map((field) => [field.dataset.field, field.value]);
  const isWhatIf = Boolean(recorded && edits.length);
  const row = { ...recorded, ...Object.fromEntries(edits) };
  try {
    const response = await ask("sheet", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(isWhatIf ? [recorded, row] : [row]),
    });
    const { sheet, value, move } = await response.json();
    if (turn !== sheetsAsked) return;
    $("sheet").innerHTML = sheet; // escaped by the service's templates
    const changes = edits.map(([name, text]) => `${name} were ${text || "blank"}`).join(" and ");
    const supposing = isWhatIf ? `What if ${changes}? ${move}` : "";
    show({ value, move, supposing });
  } catch (fault) {
    if (turn !== sheetsAsked) return;
    $("sheet").replaceChildren(idle.sheet); // an earlier value must not pass for this one's
    show({ fault });
  }
}

$("property").addEventListener("submit", (event) => {
  event.preventDefault();
  appraise();
});
$("property").addEventListener("change", () => {
  if (recorded || !idle.sheet.isConnected) appraise();
});
$("undo").addEventListener("click", () => {
  fill(recorded);
  fields[0].focus();
  appraise();
});
$("clear").addEventListener("click", () => {
  sheetsAsked++;
  fill(null);
  $("sheet").replaceChildren(idle.sheet);
  show({});
  fields[0].focus();
});

// Finding a parcel

function open(parcel) {
  searchesAsked++;
  $("matches").replaceChildren();
  $("query").value = parcel.address ?? parcel.id;
  $("found").textContent = `Showing parcel ${parcel.id ?? parcel.address}.`;
  fill(parcel.inputs);
  $("describe").focus();
  appraise();
}

function listed(parcel) {
  const button = Object.assign(document.createElement("button"), { type: "button" });
  button.append(element("span", parcel.address ?? "Parcel"), " ", element("small", parcel.id));
  button.addEventListener("click", () => open(parcel));
  const item = document.createElement("li");
  item.append(button);
  return item;
}

async function search() {
  const turn = ++searchesAsked;
  const q = $("query").value.trim();
  let parcels = [];
  let note = "";
  try {
    if (q) parcels = await (await ask(`v1/parcels?${new URLSearchParams({ q })}`)).json();
    if (q) note = parcels.length ? "Choose a parcel, or type more." : "No parcel matches.";
  } catch (fault) {
    note = fault.message;
  }
  if (turn !== searchesAsked) return [];
  $("matches").replaceChildren(...parcels.map(listed));
  $("found").textContent = note;
  return parcels;
}

if ($("find")) {
  let pause;
  $("query").addEventListener("input", () => {
    clearTimeout(pause);
    pause = setTimeout(search, PAUSE_MS);
  });
  $("matches").addEventListener("click", () => clearTimeout(pause));
  $("find").addEventListener("submit", async (event) => {
    event.preventDefault();
    clearTimeout(pause);
    const parcels = await search();
    const q = $("query").value.trim().toLowerCase();
    const exact = parcels.filter((p) => [p.id, p.address].some((s) => s?.toLowerCase() === q));
    const likely = exact.length ? exact : parcels;
    if (likely.length === 1) open(likely[0]);
    else $("matches").querySelector("button")?.focus();
  });
  $("find").addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const stops = [$("query"), ...$("matches").querySelectorAll("button")];
    stops[stops.indexOf(document.activeElement) + step]?.focus();
  });
}

// Valuing a file

async function download(file, format) {
  const most = Number($("upload").dataset.mostBytes);
  if (file.size > most) throw new Error(`The limit is ${most / 2 ** 20} MB. Split the file.`);
  const response = await ask(`v1/files?format=${format}`, { method: "POST", body: file });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = `${file.name.replace(/\.[^.]*$/, "")}-values.${format}`;
  link.click();
  URL.revokeObjectURL(link.href);
  const count = (name) => Number(response.headers.get(name)).toLocaleString("en");
  const counts = `${count("Rows-Valued")} of ${count("Rows")} rows, ${count("Rows-Flagged")} flagged`;
  return `Valued ${counts}, in ${link.download}.`;
}

$("upload").addEventListener("submit", async (event) => {
  event.preventDefault();
  const say = (textContent, className) => Object.assign($("uploaded"), { textContent, className });
  say("Valuing…", "note");
  try {
    say(await download($("file").files[0], $("format").value), "note");
  } catch (fault) {
    say(fault.message, "fault");
  }
});
