// The controls, and what each event does to the address.

const controls = document.getElementById("controls").elements;
const notice = document.getElementById("notice");
const CPU_FIELDS = [controls.cpu, controls.other];
/** Stands among the CPUs to compare with. */
const NO_CPU = "nothing";
/** The address, without its cell, that the grid was drawn for. */
let drawnFor = null;
/** What made the latest entry of the history. Typing or walking the grid then amends that entry, and adds no more. */
let lastGesture = null;

function drawControls(view) {
  const { target } = view;
  const cpus = target.cpus.map((it) => it.name);
  const options = (names) => names.map((name) => new Option(name));
  const switches = () => target.switches.map((it) => new Option(it || "usual features", it));
  const spaces = target.spaces.map(({ number }) => new Option(withSpaceNames(target, `p${number}`), `p${number}`));
  // A menu that is refilled forgets what is being typed into it.
  if (controls.cpu.dataset.target !== target.name) {
    controls.target.replaceChildren(...options(targets.map((it) => it.name)));
    controls.cpu.list.replaceChildren(...options(cpus));
    controls.cpu.dataset.target = target.name;
    controls.other.list.replaceChildren(...options([NO_CPU, ...cpus]));
    controls.triple.replaceChildren(...options(target.triples));
    controls.otherTriple.replaceChildren(...options(target.triples));
    controls.attr.replaceChildren(...switches());
    controls.otherAttr.replaceChildren(...switches());
    controls.space.replaceChildren(new Option("all", ""), ...spaces);
  }
  const fields = fieldsOf(view);
  for (const control of controls) {
    // A part of a CPU's name may already choose it, while the rest is still to come.
    const isBeingTyped = control.name === lastGesture;
    if (!isBeingTyped && control.value !== fields[control.name]) control.value = fields[control.name];
  }
  for (const field of CPU_FIELDS) field.placeholder = fields[field.name] || NO_CPU;
  controls.attr.hidden = target.switches.length === 1;
  controls.otherTriple.hidden = view.sides.length === 1;
  controls.otherAttr.hidden = controls.attr.hidden || controls.otherTriple.hidden;
}

/** The flags that choose each side, and what the address asked for in vain. */
function drawCaptions({ target, sides, dropped }) {
  const describe = ({ cpu, triple, attr, variant }) => {
    const attrs = [target.attrs, attr].filter(Boolean).join();
    const { lanes } = target.variants[variant];
    return `-mtriple=${triple} -mcpu=${cpu}${attrs && ` -mattr=${attrs}`}${lanes > 1 ? ` (${lanes} lanes)` : ""}`;
  };
  document.getElementById("shown").textContent = `Showing ${sides.map(describe).join(" against ")}`;
  const parts = dropped.map(([key, value]) => `“${value ? `${key}=${value}` : key}”`).join(", ");
  notice.textContent = parts && `Left out of the address, as this map has no such view: ${parts}.`;
}

function draw() {
  const view = readView();
  const address = addressOf(view, { opcode: "", type: "", term: "" });
  drawControls(view);
  drawCaptions(view);
  if (address !== drawnFor) drawGrid(view);
  drawnFor = address;
  markChosenCell(view);
  drawPanel(view);
  document.title = `${view.sides.map((it) => sideName(view, it)).join(" against ")}: gmir rules map`;
}

function go(address, gesture = null) {
  if (address === location.hash) return;
  if (gesture !== null && gesture === lastGesture) {
    history.replaceState(null, "", address);
  } else {
    history.pushState(null, "", address);
  }
  lastGesture = gesture;
  draw();
}

function goToCell(cell, gesture) {
  const view = readView();
  const { row, column } = cellOf.get(cell);
  go(addressOf(view, cellFields(view, row, column)), gesture);
}

/** The entries of a field's list that its text may stand for: the one that is equal, or else all that hold it. */
function candidates(field) {
  const text = field.value.trim().toLowerCase();
  const names = [...field.list.options].map((it) => it.value);
  const equal = names.filter((it) => it.toLowerCase() === text);
  return equal.length > 0 ? equal : names.filter((it) => it.toLowerCase().includes(text));
}

/** What a control asks for. Undefined while the text in a CPU's field does not settle that. */
function askedOf(control) {
  if (!CPU_FIELDS.includes(control)) return control.value;
  if (control.value.trim() === "") return control === controls.other ? "" : undefined;
  const [name, ...others] = candidates(control);
  if (others.length > 0) return undefined;
  return name === NO_CPU ? "" : name;
}

function onControl({ target: control }) {
  const view = readView();
  const { name } = control;
  const value = askedOf(control);
  // A menu reports one choice twice, as input and as a change.
  if (value === undefined || fieldsOf(view)[name] === value) return;
  const changes = { [name]: value };
  const noOther = { other: "", otherTriple: "", otherAttr: "" };
  if (name === "target") Object.assign(changes, noOther, { cpu: "", triple: "", attr: "", space: "", term: "" });
  if (name === "other" && value === "") Object.assign(changes, noOther);
  // Two CPUs on one triple stay on one triple. One CPU is set beside itself to tell its triples apart.
  const [one, other] = view.sides;
  if (name === "triple" && other?.triple === one.triple && other.cpu !== one.cpu) changes.otherTriple = value;
  go(addressOf(view, changes), control.tagName === "INPUT" ? name : null);
}

/** Puts the whole name into the field, or says why its text chose no CPU. */
function finishCpu({ target: field }) {
  const view = readView();
  const text = field.value.trim();
  if (text !== "" && askedOf(field) === undefined) {
    const names = candidates(field).join(", ");
    notice.textContent = names ? `“${text}” may be any of ${names}.` : `${view.target.name} has no CPU “${text}”.`;
  }
  lastGesture = null;
  drawControls(view);
}

const form = document.getElementById("controls");
form.addEventListener("input", onControl);
form.addEventListener("change", onControl);
for (const field of CPU_FIELDS) {
  field.addEventListener("focus", () => field.select());
  // The list offers only the names that hold the field's text.
  field.addEventListener("pointerdown", () => (field.value = ""));
  field.addEventListener("change", finishCpu);
  field.addEventListener("blur", finishCpu);
}
form.addEventListener("submit", (event) => event.preventDefault());
grid.addEventListener("click", (event) => {
  if (cellOf.has(event.target)) goToCell(event.target, null);
});
grid.addEventListener("keydown", (event) => {
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey;
  const cell = !hasModifier && cellAfterKey(event.key);
  if (!cell) return;
  event.preventDefault();
  goToCell(cell, "walking");
});
addEventListener("hashchange", () => {
  lastGesture = null;
  draw();
});
// A browser may put old values back into the controls when it returns to the page.
addEventListener("pageshow", draw);
drawLegend();
draw();
