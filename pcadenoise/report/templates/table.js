"use strict";
const LISTED_PAIRS = 100;
const REACH = 30; // pixels from the pointer, within which a point is named
const TOGETHER = 1.5; // pixels; points so close cannot be pointed at apart, so they are named together

function floats(text) {
  return new Float32Array(Uint8Array.from(atob(text), letter => letter.charCodeAt(0)).buffer);
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

/** The indices of the names that hold the text, an exact match first. */
function matching(names, text) {
  const wanted = text.trim().toLowerCase();
  const found = [...names.keys()].filter(index => names[index].toLowerCase().includes(wanted));
  const isExact = index => (names[index].toLowerCase() + " (").startsWith(wanted + " (");
  return found.sort((one, other) => isExact(other) - isExact(one));
}

function namePoints(finder) {
  const { names, unit, box, limits } = POINTS[finder.dataset.chart];
  const places = floats(POINTS[finder.dataset.chart].places);
  const image = finder.closest("figure").querySelector("img"), said = finder.querySelector("output");
  const holder = element("div", { className: "pointed" });
  const ring = element("span", { className: "ring", hidden: true });
  const name = element("span", { className: "name", hidden: true });
  image.replaceWith(holder);
  holder.append(image, ring, name);

  // As shares of the picture, from its left and its top.
  const [across, up] = limits.map(([low, high], axis) => Float64Array.from(names, (_, index) =>
    box[axis] + box[axis + 2] * (places[2 * index + axis] * unit - low) / (high - low)));
  const down = up.map(share => 1 - share);

  function show([first, ...others], relation) {
    ring.hidden = name.hidden = first === undefined || Number.isNaN(across[first]);
    if (first === undefined) return;
    ring.style.left = name.style.left = `${100 * across[first]}%`;
    ring.style.top = name.style.top = `${100 * down[first]}%`;
    name.style.translate = across[first] > 0.5 ? "-100%" : "0";
    name.textContent = names[first];
    const [x, y] = [0, 1].map(axis => Number((places[2 * first + axis] * unit).toPrecision(4)));
    const more = others.length > 5 ? ` and ${(others.length - 5).toLocaleString("en")} more` : "";
    const also = others.length ? ` ${relation}: ${others.slice(0, 5).map(index => names[index]).join(", ")}${more}.` : "";
    said.textContent = `${names[first]}: ${x} on component 1, ${y} on component 2.${also}`;
  }

  function point(event) {
    const { left, top, width, height } = image.getBoundingClientRect();
    const within = (x, y) => index => Math.hypot(across[index] * width - x, down[index] * height - y);
    const distance = within(event.clientX - left, event.clientY - top);
    const near = [...names.keys()].filter(index => distance(index) < REACH).sort((a, b) => distance(a) - distance(b));
    const apart = within(across[near[0]] * width, down[near[0]] * height);
    show(near.filter(index => apart(index) < TOGETHER), "Also here");
  }

  holder.addEventListener("pointermove", point);
  holder.addEventListener("pointerdown", point);
  finder.querySelector("input").addEventListener("input", ({ target }) => {
    const found = target.value.trim() ? matching(names, target.value) : [];
    said.textContent = target.value.trim() ? "No name holds that." : "";
    show(found, "Also matching");
  });
}

/** The two-sided p-value of a correlation, by the series for Student's t (Abramowitz and Stegun, 26.7.3 and 26.7.4). */
function pValue(r, rows) {
  const freedom = rows - 2, isOdd = freedom % 2, sine = Math.min(Math.abs(r), 1), cosine = Math.sqrt(1 - sine ** 2);
  if (freedom < 1) return NaN;
  let sum = 0;
  for (let power = isOdd, term = cosine ** isOdd; power < freedom && term > 1e-17; power += 2) {
    sum += term;
    term *= cosine ** 2 * (power + 1) / (power + 2);
  }
  return 1 - (isOdd ? 2 / Math.PI * (Math.asin(sine) + sine * sum) : sine * sum);
}

/** A function from two columns to their correlation and the count of rows that have both values. */
function correlator({ rows, ...packed }) {
  if (packed.pairs) {
    const pairs = floats(packed.pairs), counts = packed.counts && floats(packed.counts);
    return (one, other) => {
      const later = Math.max(one, other), place = later * (later - 1) / 2 + Math.min(one, other);
      return [pairs[place], counts ? counts[place] : rows];
    };
  }
  const values = floats(packed.values);
  return (one, other) => {
    let count = 0, x = 0, y = 0, xx = 0, yy = 0, xy = 0;
    for (let row = 0; row < rows; row++) {
      const a = values[one * rows + row], b = values[other * rows + row];
      if (!Number.isNaN(a + b)) [count, x, y, xx, yy, xy] = [count + 1, x + a, y + b, xx + a * a, yy + b * b, xy + a * b];
    }
    return [(count * xy - x * y) / Math.sqrt((count * xx - x * x) * (count * yy - y * y)), count];
  };
}

function listPairs(section) {
  const { names } = CORRELATIONS, correlate = correlator(CORRELATIONS);
  const [select, search, body, note] = ["select", "input", "tbody", ".note"].map(part => section.querySelector(part));
  select.append(...names.map(name => new Option(name)));

  function list() {
    const chosen = select.selectedIndex, others = matching(names, search.value).filter(index => index !== chosen);
    const pairs = others.map(index => [names[index], ...correlate(chosen, index)]);
    if (!search.value.trim()) pairs.sort((one, other) => (Math.abs(other[1]) || 0) - (Math.abs(one[1]) || 0));
    body.replaceChildren(...pairs.slice(0, LISTED_PAIRS).map(([name, r, rows]) => {
      const p = pValue(r, rows), row = element("tr");
      const cells = [r.toFixed(3), p < 1e-4 ? "< 0.0001" : p.toFixed(4), rows.toLocaleString("en")];
      row.append(element("th", { scope: "row", textContent: name }));
      row.append(...cells.map(text => element("td", { textContent: text.replace(/-?Infinity|NaN/, "–") })));
      return row;
    }));
    const total = pairs.length.toLocaleString("en");
    note.textContent = pairs.length > LISTED_PAIRS ? `Listed: ${LISTED_PAIRS} of ${total}. Type a name to find any other.`
      : pairs.length ? "" : "No other column’s name holds that.";
  }

  select.addEventListener("change", list);
  search.addEventListener("input", list);
  list();
}

document.querySelectorAll(".finder[data-chart]").forEach(namePoints);
listPairs(document.getElementById("pairs"));
