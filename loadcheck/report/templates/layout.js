// Gives each place an x and a y, with y pointing down. The same network always gets the same map.

function layOut(places, edges) {
  const neighbours = places.map(() => new Set());
  for (const { from, to } of edges) neighbours[from.index].add(to.index);
  const ours = places.filter((place) => !place.external);
  if (ours.filter((place) => place.position).length * 2 > ours.length) {
    placeByPosition(places, neighbours);
  } else {
    placeByDistance(places, neighbours);
  }
}

// Places without a position go between their neighbours, and places that coincide go on a ring.
function placeByPosition(places, neighbours) {
  let known = places.filter((place) => place.position);
  for (const place of known) [place.x, place.y] = [place.position[0], -place.position[1]];
  const box = boundsOf(known);
  const centre = (some, axis) => some.reduce((sum, place) => sum + place[axis], 0) / some.length;
  for (const all = known; known.length; ) {
    const next = new Set(known.flatMap((place) => [...neighbours[place.index]].map((at) => places[at])));
    known = [...next].filter((place) => place.x === undefined);
    for (const place of known) {
      const around = [...neighbours[place.index]].map((at) => places[at]).filter((other) => other.x !== undefined);
      [place.x, place.y] = [centre(around, "x"), centre(around, "y")];
    }
    if (!known.length) {
      for (const place of places) if (place.x === undefined) [place.x, place.y] = [centre(all, "x"), box.top];
    }
  }
  const spots = Map.groupBy(places, (place) => `${place.x},${place.y}`);
  const radius = (Math.max(box.width, box.height) || 1) / (4 * Math.sqrt(spots.size) + 2);
  for (const crowd of spots.values()) {
    const anchored = crowd.filter((place) => place.position);
    const movers = anchored.length === 1 ? crowd.filter((place) => !place.position) : crowd;
    if (crowd.length === 1) continue;
    const outward = Math.atan2(crowd[0].y - box.top - box.height / 2, crowd[0].x - box.left - box.width / 2);
    movers.forEach((place, at) => {
      const angle = outward + (2 * Math.PI * at) / movers.length;
      place.x += radius * Math.cos(angle);
      place.y += radius * Math.sin(angle);
    });
  }
}

// Minimises stress by stochastic gradient descent, so that distance on the map follows hop count.
// A large network is held to its links and to a sample of pivots only.
function placeByDistance(places, neighbours) {
  const ROUNDS = 30;
  const PAIRS = 150000;
  const count = places.length;
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const pairs = [];
  const nearest = new Float32Array(count).fill(Infinity);
  const isPivot = new Uint8Array(count);
  let [pivot, diameter] = [0, 1];
  for (let left = Math.min(count, Math.max(20, Math.floor(PAIRS / count))); left > 0; left--) {
    const hops = hopsFrom(pivot, neighbours);
    isPivot[pivot] = 1;
    hops.forEach((distance, other) => {
      if (!isPivot[other]) pairs.push([pivot, other, distance]);
      nearest[other] = Math.min(nearest[other], distance);
      diameter = Math.max(diameter, distance);
    });
    pivot = nearest.reduce((best, distance, at) => (distance > nearest[best] ? at : best), 0);
  }
  neighbours.forEach((others, a) => others.forEach((b) => a < b && !isPivot[a] && !isPivot[b] && pairs.push([a, b, 1])));
  for (let at = pairs.length - 1; at > 0; at--) {
    const other = Math.floor(random() * (at + 1));
    [pairs[at], pairs[other]] = [pairs[other], pairs[at]];
  }
  const terms = Int32Array.from(pairs.flat());
  const [xs, ys] = [0, 1].map(() => Float64Array.from(places, random));
  for (let round = 0; round < ROUNDS; round++) {
    const rate = diameter ** 2 * (0.02 / diameter ** 2) ** (round / (ROUNDS - 1));
    for (let at = 0; at < terms.length; at += 3) {
      const a = terms[at], b = terms[at + 1], wanted = terms[at + 2];
      const dx = xs[a] - xs[b], dy = ys[a] - ys[b];
      const length = Math.sqrt(dx * dx + dy * dy) || 1e-9;
      const pull = (Math.min(1, rate / (wanted * wanted)) * (length - wanted)) / (2 * length);
      xs[a] -= pull * dx; ys[a] -= pull * dy;
      xs[b] += pull * dx; ys[b] += pull * dy;
    }
  }
  turnLandscape(places, xs, ys);
}

// What cannot be reached counts as just beyond the farthest place that can.
function hopsFrom(start, neighbours) {
  const hops = new Int32Array(neighbours.length).fill(-1);
  const queue = [start];
  hops[start] = 0;
  for (const at of queue) {
    for (const next of neighbours[at]) {
      if (hops[next] < 0) { hops[next] = hops[at] + 1; queue.push(next); }
    }
  }
  const beyond = hops[queue.at(-1)] + 2;
  return hops.map((distance) => (distance < 0 ? beyond : distance));
}

// Lays the longest axis flat, since screens are wide.
function turnLandscape(places, xs, ys) {
  const mean = (value) => places.reduce((sum, _, at) => sum + value(at), 0) / places.length;
  const [mx, my] = [mean((at) => xs[at]), mean((at) => ys[at])];
  const spread = mean((at) => (xs[at] - mx) ** 2 - (ys[at] - my) ** 2);
  const angle = Math.atan2(2 * mean((at) => (xs[at] - mx) * (ys[at] - my)), spread) / 2;
  places.forEach((place, at) => {
    place.x = 1.2 * (xs[at] * Math.cos(angle) + ys[at] * Math.sin(angle));
    place.y = ys[at] * Math.cos(angle) - xs[at] * Math.sin(angle);
  });
}

function boundsOf(places) {
  const extreme = (pick, axis) => places.reduce((best, place) => pick(best, place[axis]), places[0][axis]);
  const [left, top] = [extreme(Math.min, "x"), extreme(Math.min, "y")];
  return { left, top, width: extreme(Math.max, "x") - left, height: extreme(Math.max, "y") - top };
}
