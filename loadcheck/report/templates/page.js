// Unpacks the picture, and keeps the maps, the chart and the table of links in step.

const ROWS = 100;
const byId = (id) => document.getElementById(id);
const drawing = JSON.parse(byId("drawing").textContent);

// A peer without a position is drawn beside each router that it meets, and not once between them all.
const placed = new Map();
function placeOf(at, other) {
  const [name, external, position] = drawing.places[at];
  const key = external && !position ? `${at},${other}` : at;
  if (!placed.has(key)) placed.set(key, { index: placed.size, name, external, position });
  return placed.get(key);
}
const edges = drawing.edges.map(([id, from, to], index) => ({ index, id, from: placeOf(from, to), to: placeOf(to, from), lane: 0 }));
const places = [...placed.values()];
for (const parallel of Map.groupBy(edges, ({ from, to }) => `${from.index},${to.index}`).values()) {
  parallel.forEach((edge, at) => (edge.lane = (at - (parallel.length - 1) / 2) * Math.sign(edge.to.index - edge.from.index)));
}
const { views } = drawing;
for (const view of views) {
  view.curves = view.like === null ? Array(edges.length).fill(null) : views[view.like].curves.slice();
  for (const [edge, capacity, peak = 0, letters = ""] of view.changes) {
    view.curves[edge] = capacity === undefined ? null : { capacity, peak, letters };
  }
}

const camera = { zoom: 1, x: 0, y: 0 };
const [before, after] = ["before", "after"].map((id) => new NetworkMap(byId(id).querySelector("canvas"), places, edges, camera));
const [beforeMenu, afterMenu] = ["before", "after"].map((id) => byId(id).querySelector("select"));
let [chosen, sortedBy, frame, rest] = [null, "after", 0, 0];

const curveOf = (map, edge) => map.view?.curves[edge.index];
const title = (edge) => `${edge.id} (${edge.from.name} → ${edge.to.name})`;
const use = (curve) => (!curve ? "absent" : curve.capacity ? percent(curve.peak / curve.capacity) : "down");
const change = (edge) => (curveOf(after, edge)?.peak ?? 0) - (curveOf(before, edge)?.peak ?? 0);
const fullness = (map) => (edge) => curveOf(map, edge)?.peak / curveOf(map, edge)?.capacity || 0;
const SORT_KEYS = { before: fullness(before), after: fullness(after), change: (edge) => Math.abs(change(edge)) };

function drawMaps() {
  before.draw();
  after.draw();
}

function drawMapsSoon() {
  cancelAnimationFrame(frame);
  clearTimeout(rest);
  frame = requestAnimationFrame(() => [before, after].forEach((map) => map.draw(true)));
  rest = setTimeout(drawMaps, 200);
}

function fillTable() {
  const wanted = byId("filter").value.trim().toLowerCase();
  const key = SORT_KEYS[before.view ? sortedBy : "after"];
  const matching = edges
    .filter((edge) => (curveOf(after, edge) || curveOf(before, edge)) && (!wanted || title(edge).toLowerCase().includes(wanted)))
    .map((edge) => [key(edge), edge])
    .sort((a, b) => b[0] - a[0]);
  byId("rows").replaceChildren(...matching.slice(0, ROWS).map(([, edge]) => tableRow(edge)));
  byId("shown").textContent = matching.length > ROWS ? `The first ${ROWS} of ${matching.length.toLocaleString("en")} directions` : "";
  for (const button of document.querySelectorAll("[data-sort]")) {
    button.classList.toggle("sorted", button.dataset.sort === sortedBy);
    button.parentElement.hidden = !before.view && button.dataset.sort !== "after";
  }
  return matching[0]?.[1];
}

function tableRow(edge) {
  const row = Object.assign(document.createElement("tr"), { edge, tabIndex: 0, onclick: () => choose(edge) });
  row.onkeydown = (event) => event.key === "Enter" && choose(edge);
  row.classList.toggle("chosen", edge === chosen);
  const cell = (textContent, className) => Object.assign(row.insertCell(), { textContent, className });
  const useCell = (map) => cell(use(curveOf(map, edge)), fullness(map)(edge) > 1 + 1e-6 ? "number bad" : "number");
  cell(title(edge), "");
  if (before.view) useCell(before);
  useCell(after);
  if (before.view) cell(change(edge) ? (change(edge) > 0 ? "+" : "") + rate(change(edge)) : "", "number");
  return row;
}

function choose(edge) {
  chosen = before.chosen = after.chosen = edge;
  for (const row of byId("rows").children) row.classList.toggle("chosen", row.edge === edge);
  if (edge) {
    byId("chosen").textContent = title(edge);
    drawChart(byId("chart"), byId("readout"), drawing, curveOf(before, edge), curveOf(after, edge));
  }
  drawMaps();
}

function show(afterIndex, beforeIndex, edge) {
  [after.view, before.view] = [views[afterIndex], views[beforeIndex] ?? null];
  [afterMenu.value, beforeMenu.value] = [afterIndex, beforeIndex];
  byId("before").hidden = !before.view;
  afterMenu.previousElementSibling.textContent = before.view ? "After" : "State";
  const first = fillTable();
  choose(edge ?? chosen ?? first);
}

// The view that a view is compared with, unless the reader picks another.
const usualBefore = (index) => views[index].before ?? (index > 0 ? index - 1 : null);

function showViolation(button) {
  const cause = Number(button.closest("[data-cause]").dataset.cause);
  const index = views.findIndex((view) => view.cause === cause);
  const edge = edges.find(({ id, from }) => id === button.dataset.link && from.name === button.dataset.from);
  // Lost traffic has no link of its own, but shows on those whose load changes most.
  if (!edge && index >= 0) [chosen, sortedBy] = [null, "change"];
  if (index < 0) choose(edge ?? chosen);
  else show(index, usualBefore(index), edge);
}

function zoom(factor, x = 0, y = 0) {
  const next = Math.max(0.5, Math.min(500, camera.zoom * factor));
  const ratio = next / camera.zoom;
  Object.assign(camera, { zoom: next, x: x + (camera.x - x) * ratio, y: y + (camera.y - y) * ratio });
  drawMapsSoon();
}

function zoomToChosen() {
  Object.assign(camera, { zoom: 1, x: 0, y: 0 });
  after.project();
  const [x, y, midX, midY] = after.half(chosen);
  Object.assign(camera, { x: after.canvas.clientWidth / 2 - midX, y: after.canvas.clientHeight / 2 - midY });
  zoom(Math.max(1, 70 / Math.hypot(midX - x, midY - y)));
  byId("maps").scrollIntoView({ block: "nearest" });
}

function listenTo(map) {
  const { canvas } = map;
  const tip = byId("tip");
  let dragged = 0;
  canvas.onpointerdown = (event) => {
    dragged = 0;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const edge = event.buttons ? null : map.edgeAt(event.offsetX, event.offsetY);
    tip.hidden = !edge;
    if (edge) {
      const curve = curveOf(map, edge);
      tip.textContent = `${title(edge)}\n${use(curve)}${curve.capacity ? `: ${rate(curve.peak)} of ${rate(curve.capacity)}` : ""}`;
      tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
      tip.style.top = `${event.clientY + 14}px`;
    } else if (event.buttons) {
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      Object.assign(camera, { x: camera.x + event.movementX, y: camera.y + event.movementY });
      drawMapsSoon();
    }
  };
  canvas.onpointerleave = () => (tip.hidden = true);
  canvas.onclick = (event) => dragged < 4 && choose(map.edgeAt(event.offsetX, event.offsetY) ?? chosen);
  const zoomAt = (event, factor) => zoom(factor, event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2);
  canvas.ondblclick = (event) => zoomAt(event, 2);
  // A plain scroll belongs to the page. A pinch arrives as a scroll with Ctrl.
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomAt(event, Math.exp(-Math.max(-40, Math.min(40, event.deltaY)) / 120));
  };
}

function start() {
  layOut(places, edges);
  before.box = after.box = boundsOf(places);
  byId("maps").hidden = byId("links").hidden = false;
  if (places.length > 60) byId("maps").style.setProperty("--map-height", "460px");
  for (const { label, colour, width, dash } of BANDS) {
    const [entry, sample] = [document.createElement("span"), document.createElement("i")];
    sample.style.borderTop = `${Math.ceil(width)}px ${dash ? "dashed" : "solid"} ${colour}`;
    entry.append(sample, label);
    byId("legend").append(entry);
  }
  for (const menu of [beforeMenu, afterMenu]) menu.append(...views.map((view, index) => new Option(view.name, index)));
  afterMenu.onchange = () => show(Number(afterMenu.value), usualBefore(Number(afterMenu.value)));
  beforeMenu.onchange = () => show(Number(afterMenu.value), Number(beforeMenu.value));
  [before, after].forEach(listenTo);
  byId("zoom-in").onclick = () => zoom(1.6);
  byId("zoom-out").onclick = () => zoom(1 / 1.6);
  byId("fit").onclick = () => { Object.assign(camera, { zoom: 1, x: 0, y: 0 }); drawMaps(); };
  byId("locate").onclick = zoomToChosen;
  byId("filter").oninput = fillTable;
  for (const button of document.querySelectorAll("[data-sort]")) button.onclick = () => { sortedBy = button.dataset.sort; fillTable(); };
  const violations = document.querySelectorAll("[data-link]");
  for (const button of violations) button.onclick = () => showViolation(button);
  addEventListener("resize", () => choose(chosen));
  matchMedia("(prefers-color-scheme: dark)").onchange = drawMaps;
  if (violations.length) showViolation(violations[0]);
  else show(drawing.opening, usualBefore(drawing.opening));
}

if (places.length) start();
