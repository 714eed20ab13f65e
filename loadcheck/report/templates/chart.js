// Draws one link's load over time, before and after, against its capacity.

function rate(bps) {
  const power = Math.max(0, Math.min(4, Math.floor(Math.log10(Math.abs(bps) * 1.0005 || 1) / 3)));
  return `${Number((bps / 1000 ** power).toPrecision(3))} ${["", "k", "M", "G", "T"][power]}bit/s`;
}

function percent(share) {
  return `${(share * 100).toFixed(1)}%`;
}

function utc(seconds) {
  return new Date(seconds * 1000).toISOString().slice(0, 16).replace("T", " ");
}

// Two letters a point, in base 64 from "?", as a share of the peak. No letters mean a flat curve.
function pointsOf(curve, count) {
  const digit = (at) => curve.letters.charCodeAt(at) - 63;
  const share = (at) => (curve.letters ? (digit(2 * at) * 64 + digit(2 * at + 1)) / 4095 : 1);
  return Array.from({ length: count }, (_, at) => curve.peak * share(at));
}

function drawChart(svg, readout, { times, snapshotsPerPoint }, before, after) {
  const add = (name, attributes, text = "") => {
    const element = document.createElementNS(svg.namespaceURI, name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    element.textContent = text;
    return svg.appendChild(element);
  };
  svg.replaceChildren();
  const count = Math.max(1, times.length);
  const [left, right, top, bottom] = [72, svg.clientWidth - 6, 10, svg.clientHeight - 20];
  const curves = Object.entries({ before, after }).filter(([, curve]) => curve).map(([name, curve]) => ({ name, curve, points: pointsOf(curve, count) }));
  const capacity = after?.capacity || before?.capacity || 0;
  const peak = Math.max(0, ...curves.map(({ curve }) => curve.peak));
  // A capacity far above the load would flatten the curve.
  const highest = (capacity < 4 * peak || !peak ? Math.max(capacity, peak) : peak) * 1.06 || 1;
  const x = (at) => left + ((right - left) * at) / count;
  const y = (bps) => bottom - ((bottom - top) * bps) / highest;

  const magnitude = 10 ** Math.floor(Math.log10(highest / 4));
  const step = [1, 2, 5, 10].map((times) => times * magnitude).find((size) => highest / size <= 5);
  for (let bps = 0; bps <= highest; bps += step) {
    add("line", { class: "grid", x1: left, x2: right, y1: y(bps), y2: y(bps) });
    add("text", { x: left - 6, y: y(bps) + 4, "text-anchor": "end" }, bps ? rate(bps) : "0");
  }
  for (const { name, points } of curves) {
    const steps = points.map((bps, at) => `${x(at)},${y(bps)} ${x(at + 1)},${y(bps)}`).join(" ");
    if (name === "after") add("polygon", { class: "area", points: `${left},${bottom} ${steps} ${right},${bottom}` });
    add("polyline", { class: name, points: steps });
  }
  if (capacity && capacity <= highest) {
    add("line", { class: "capacity", x1: left, x2: right, y1: y(capacity), y2: y(capacity) });
    add("text", { x: right, y: y(capacity) + (y(capacity) < 24 ? 13 : -5), "text-anchor": "end" }, "capacity");
  }
  add("text", { x: left, y: bottom + 15 }, times.length ? utc(times[0]) : "the flows carry no times");
  if (count > 1) add("text", { x: right, y: bottom + 15, "text-anchor": "end" }, `${utc(times.at(-1))} UTC`);

  const cursor = add("line", { class: "cursor", y1: top, y2: bottom, visibility: "hidden" });
  const values = (pick) => curves.map((one) => `${rate(pick(one))}${curves.length > 1 ? ` ${one.name}` : ""}`).join(", ");
  svg.onpointerleave = () => {
    cursor.setAttribute("visibility", "hidden");
    const coarse = snapshotsPerPoint > 1 ? `; each point is the highest of ${snapshotsPerPoint} snapshots` : "";
    readout.textContent = curves.length ? `Peak ${values(({ curve }) => curve.peak)}; capacity ${rate(capacity)}${coarse}` : "";
  };
  svg.onpointermove = (event) => {
    if (!times.length) return;
    const offset = event.clientX - svg.getBoundingClientRect().left - left;
    const at = Math.max(0, Math.min(count - 1, Math.floor((offset / (right - left)) * count)));
    for (const [key, value] of Object.entries({ x1: x(at + 0.5), x2: x(at + 0.5), visibility: "visible" })) cursor.setAttribute(key, value);
    readout.textContent = `${utc(times[at])} UTC: ${values(({ points }) => points[at])}`;
  };
  svg.onpointerleave();
}
