// Draws one view of the network on a canvas. Each half of a link is coloured by what that end sends.

// Width as well as colour rises with utilisation, so that the map reads without colour too.
const BANDS = [
  { upTo: 0, label: "idle", colour: "#b9c0ca", width: 1 },
  { upTo: 0.25, label: "to 25%", colour: "#8fbce0", width: 1.5 },
  { upTo: 0.5, label: "to 50%", colour: "#3f88c5", width: 2.2 },
  { upTo: 0.8, label: "to 80%", colour: "#e6b422", width: 3 },
  { upTo: 1 + 1e-6, label: "to 100%", colour: "#ee7f1b", width: 3.8 },
  { upTo: Infinity, label: "over 100%", colour: "#d11a2a", width: 5 },
  { label: "down", colour: "#8b5cc7", width: 2.5, dash: [5, 4] },
];
// While the map moves, bands with more links than this are left out.
const MOVING_LINKS = 3000;

class NetworkMap {
  // Two maps that share a `camera` move together.
  constructor(canvas, places, edges, camera) {
    Object.assign(this, { canvas, places, edges, camera, box: null, view: null, chosen: null });
  }

  project() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const { box, camera } = this;
    const fit = Math.min((width - 90) / (box.width || 1e-9), (height - 50) / (box.height || 1e-9), 1e9);
    const scale = Math.max(fit, 0) * camera.zoom;
    this.xs = this.places.map((place) => width / 2 + camera.x + (place.x - box.left - box.width / 2) * scale);
    this.ys = this.places.map((place) => height / 2 + camera.y + (place.y - box.top - box.height / 2) * scale);
    this.detail = this.weight(this.places.length * 8);
  }

  // How boldly to draw each of `count` things, so that together they do not fill the map.
  weight(count) {
    return Math.min(1, Math.sqrt((this.camera.zoom * this.canvas.clientWidth) / (2.5 * count)));
  }

  // From the sending end to the middle. Parallel links bow apart.
  half({ from, to, lane }) {
    const x = this.xs[from.index], y = this.ys[from.index];
    const dx = this.xs[to.index] - x, dy = this.ys[to.index] - y;
    const bow = lane && (lane * 9 * this.detail) / (Math.hypot(dx, dy) || 1);
    return [x, y, x + dx / 2 - dy * bow, y + dy / 2 + dx * bow];
  }

  draw(isMoving) {
    const { canvas } = this;
    if (!this.view || !canvas.clientWidth) return;
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.project();
    const ink = getComputedStyle(canvas).color;
    const paper = getComputedStyle(canvas.closest(".card")).backgroundColor;
    if (this.chosen && this.view.curves[this.chosen.index]) {
      Object.assign(pen, { strokeStyle: ink, lineWidth: 13, globalAlpha: 0.16, lineCap: "round" });
      this.stroke(pen, this.chosen);
    }
    const { banded, present } = this.sortLinks();
    const inSight = [...present].filter(({ index }) => this.xs[index] > 0 && this.xs[index] < canvas.clientWidth && this.ys[index] > 0 && this.ys[index] < canvas.clientHeight);
    this.drawLinks(pen, banded, isMoving);
    this.drawPlaces(pen, inSight, ink, paper);
    this.markShortLinks(pen, banded, paper);
    this.drawNames(pen, inSight, ink, paper);
  }

  stroke(pen, edge) {
    const [x, y, midX, midY] = this.half(edge);
    const { width, height } = this.canvas;
    if (Math.max(x, midX) < 0 || Math.max(y, midY) < 0 || Math.min(x, midX) * devicePixelRatio > width || Math.min(y, midY) * devicePixelRatio > height) return;
    // One path a line: browsers rasterise a single path of thousands of crossing lines very slowly.
    pen.beginPath();
    pen.moveTo(x, y);
    pen.lineTo(midX, midY);
    pen.stroke();
  }

  sortLinks() {
    const banded = BANDS.map(() => []);
    const present = new Set();
    for (const edge of this.edges) {
      const curve = this.view.curves[edge.index];
      if (!curve) continue;
      present.add(edge.from);
      banded[curve.capacity ? BANDS.findIndex((band) => curve.peak / curve.capacity <= band.upTo) : BANDS.length - 1].push(edge);
    }
    return { banded, present };
  }

  // The fullest links go on top. A band fades with the number of links that are at least as full.
  drawLinks(pen, banded, isMoving) {
    BANDS.forEach((band, at) => {
      if (isMoving && banded[at].length > MOVING_LINKS) return;
      const weight = this.weight(banded.slice(at).reduce((sum, links) => sum + links.length, 0));
      Object.assign(pen, { strokeStyle: band.colour, lineWidth: Math.max(0.5, band.width * weight), globalAlpha: Math.min(1, 1.5 * weight), lineCap: "butt" });
      pen.setLineDash(band.dash ?? []);
      for (const edge of banded[at]) this.stroke(pen, edge);
    });
    pen.setLineDash([]);
    pen.globalAlpha = 1;
  }

  // A full link inside a point of presence is too short to see, and so becomes a spot.
  markShortLinks(pen, banded, paper) {
    Object.assign(pen, { strokeStyle: paper, lineWidth: 1 });
    BANDS.forEach((band, at) => {
      if (band.upTo <= 0.5) return;
      pen.fillStyle = band.colour;
      const radius = Math.max(1.5, (band.width + 1.5) * this.weight(banded[at].length));
      for (const [x, y, midX, midY] of banded[at].map((edge) => this.half(edge))) {
        if (Math.hypot(midX - x, midY - y) < 6) this.spot(pen, midX, midY, radius);
      }
    });
  }

  spot(pen, x, y, radius) {
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }

  drawPlaces(pen, inSight, ink, paper) {
    Object.assign(pen, { strokeStyle: ink, lineWidth: Math.max(0.5, 1.2 * this.detail) });
    for (const { index, external } of inSight) {
      pen.fillStyle = external ? paper : ink;
      this.spot(pen, this.xs[index], this.ys[index], Math.max(1, 5 * this.detail));
    }
  }

  // All names where there is room, and otherwise only those at the ends of the chosen link.
  drawNames(pen, inSight, ink, paper) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const radius = Math.max(4, 5 * this.detail);
    const ends = this.chosen ? [this.chosen.from, this.chosen.to].filter((place) => inSight.includes(place)) : [];
    Object.assign(pen, { font: "600 12px Inter, system-ui, sans-serif", textAlign: "center", fillStyle: ink, strokeStyle: paper, lineWidth: 3.5, lineJoin: "round" });
    const lowerEnd = ends.length === 2 && ends[Number(this.ys[ends[1].index] >= this.ys[ends[0].index])].index;
    const letters = inSight.reduce((sum, { name }) => sum + name.length + 1, 0);
    const haveRoom = letters * 7 * 14 < 0.15 * width * height;
    const taken = [];
    for (const { index, name } of new Set([...ends, ...(haveRoom ? inSight : [])])) {
      const reach = pen.measureText(name).width / 2 + 2;
      const label = { x: Math.max(reach, Math.min(width - reach, this.xs[index])), y: this.ys[index] - radius - 5, reach };
      const collides = () => taken.some((other) => Math.abs(other.x - label.x) < other.reach + label.reach && Math.abs(other.y - label.y) < 13);
      if (collides() || index === lowerEnd) label.y += 2 * radius + 18;
      if (collides()) continue;
      taken.push(label);
      pen.strokeText(name, label.x, label.y);
      pen.fillText(name, label.x, label.y);
    }
  }

  // The fullest half link under a point of the canvas.
  edgeAt(pointX, pointY) {
    let [found, best] = [null, -Infinity];
    for (const edge of this.edges) {
      const curve = this.view.curves[edge.index];
      if (!curve) continue;
      const [x, y, midX, midY] = this.half(edge);
      const dx = midX - x, dy = midY - y;
      const along = Math.max(0, Math.min(1, ((pointX - x) * dx + (pointY - y) * dy) / (dx * dx + dy * dy || 1)));
      const distance = Math.hypot(x + along * dx - pointX, y + along * dy - pointY);
      const score = 3 * Math.min(1.2, curve.peak / curve.capacity || 0) - distance;
      if (distance < 7 && score > best) [found, best] = [edge, score];
    }
    return found;
  }
}
