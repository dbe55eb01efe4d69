// Makes the report's pictures, cards, chart markers and component follow its slider.
const byId = id => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const basis = new Basis(report.basis), crop = report.crop && new Crop(report.crop, basis);
const slider = byId("k"), chooser = byId("component");

function showPictures(k) {
  const stored = report.stored[k], parts = [byId("reconstruction"), byId("miss")];
  if (!stored) crop.keep(k);
  if (parts[0] instanceof SVGPathElement) {
    if (stored) parts.forEach((path, which) => path.setAttribute("d", stored[which]));
    else crop.drawTraces(...parts);
    return;
  }
  if (!stored) crop.drawPictures(...parts);
  parts.forEach((canvas, which) => {
    const picture = canvas.nextElementSibling;
    [canvas.hidden, picture.hidden] = [Boolean(stored), !stored];
    if (stored) picture.src = stored[which];
  });
}

function markCharts(k) {
  for (const [name, { box: [left, bottom, width, height], span, isLog }] of Object.entries(report.plotAreas)) {
    const [first, last, here] = [...span, k].map(isLog ? Math.log : Number);
    Object.assign(byId(name).querySelector(".marker").style, {
      left: `${100 * (left + width * clamp((here - first) / (last - first), 0, 1))}%`,
      bottom: `${100 * bottom}%`,
      height: `${100 * height}%`,
    });
  }
}

function showComponent() {
  const place = chooser.value - 1, values = basis.component(place), { size: [slices, height, width], channels } = basis;
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const share = (sample, channel) => 0.5 + values[sample * channels + channel] / largest / 2;
  const samples = basis.length / channels, curves = byId("curves");
  if (curves?.dataset.are === "waveforms") trace(curves, channels, samples, (channel, at) => share(at, channel));
  if (curves?.dataset.are === "spectra") trace(curves, samples, channels, share, true);
  for (const canvas of document.querySelectorAll("canvas[data-channels]")) {
    const sources = JSON.parse(canvas.dataset.channels), columns = slices * (width + 1) - 1;
    paint(canvas, height, columns, (pixel, colour) => {
      const y = Math.floor(pixel / columns), slice = Math.floor(pixel % columns / (width + 1));
      const x = pixel % columns % (width + 1);
      return x === width ? 255 : 255 * share((slice * height + y) * width + x, sources[colour]);
    });
  }
  byId("component-value").value = basis.numbers[place];
  byId("component-caption").textContent = report.captions[place];
  chooser.setAttribute("aria-valuetext", `component ${basis.numbers[place]}`);
}

function showK() {
  const place = slider.value - 1, k = report.ranks[place];
  byId("k-value").value = k;
  slider.setAttribute("aria-valuetext", `k = ${k}`);
  document.querySelectorAll(".dashboard dd").forEach((card, which) => { card.textContent = report.cards[which][place]; });
  byId("remark").textContent = report.remarks[k] ?? "";
  for (const button of document.querySelectorAll("[data-k]")) button.setAttribute("aria-pressed", button.dataset.k == k);
  showPictures(k);
  markCharts(k);
  if (basis.numbers.includes(k)) move(chooser, basis.numbers.indexOf(k) + 1);
}

function move(range, value) {
  range.value = value;
  range.dispatchEvent(new Event("input"));
}

slider.addEventListener("input", showK);
chooser?.addEventListener("input", showComponent);
for (const button of document.querySelectorAll("[data-k]")) {
  button.addEventListener("click", () => move(slider, report.ranks.indexOf(Number(button.dataset.k)) + 1));
}
for (const button of document.querySelectorAll("[data-step]")) {
  const range = button.parentElement.querySelector("input");
  button.addEventListener("click", () => move(range, range.valueAsNumber + Number(button.dataset.step)));
}
showK();
