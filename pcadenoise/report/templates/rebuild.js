// Rebuilds a crop from its top k components, as Reconstruct does in Python. slider.py describes the data.
const LANE_HEIGHT = 1000, FILLED = 0.8; // as in traces.py
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

function unpack({ type, bytes }) {
  const text = atob(bytes), raw = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) raw[at] = text.charCodeAt(at);
  return new globalThis[type](raw.buffer);
}

class Basis {
  constructor(data) {
    Object.assign(this, data, { rows: unpack(data.rows) });
    this.length = this.size.reduce((product, side) => product * side, this.channels);
  }

  // The component at `place` among those that the page holds.
  component(place) {
    const row = this.rows.subarray(place * this.length, (place + 1) * this.length);
    return Float64Array.from(row, value => value * this.scales[place]);
  }
}

// Keeps what the first k components miss of each patch, so that a step of the slider costs one component.
class Crop {
  constructor(data, basis) {
    Object.assign(this, data, { basis, patches: unpack(data.patches), gaps: data.gaps && unpack(data.gaps) });
    const mean = unpack(data.mean);
    this.residual = Float64Array.from(this.patches).map((value, at) => value - mean[at % basis.length]);
    this.scores = []; // of each patch, for each component that has been taken off the residual
  }

  keep(k) {
    const { residual, scores, basis } = this, length = basis.length;
    while (scores.length !== k) {
      const isRising = scores.length < k;
      const component = basis.component(isRising ? scores.length : scores.length - 1);
      const weights = isRising ? new Float64Array(residual.length / length) : scores.pop();
      for (let patch = 0; patch < weights.length; patch++) {
        const start = patch * length;
        let weight = isRising ? 0 : -weights[patch];
        if (isRising) for (let at = 0; at < length; at++) weight += residual[start + at] * component[at];
        for (let at = 0; at < length; at++) residual[start + at] -= weight * component[at];
        weights[patch] = weight;
      }
      if (isRising) scores.push(weights);
    }
  }

  // The samples and their errors, each as rows × columns × channels. A gap is NaN, and has no error.
  rebuilt() {
    const { size: [, height, width], channels, length } = this.basis, [slice, top, left] = this.start;
    const [rows, columns] = this.shape;
    const values = new Float64Array(rows * columns * channels), errors = new Float64Array(values.length);
    for (let y = top, to = 0; y < top + rows; y++) {
      for (let x = left; x < left + columns; x++) {
        const patch = Math.floor(y / height) * this.across + Math.floor(x / width);
        let from = patch * length + ((slice * height + y % height) * width + x % width) * channels;
        for (let channel = 0; channel < channels; channel++, from++, to++) {
          let value = this.patches[from] - this.residual[from];
          if (this.limits) value = clamp(Math.round(value), this.limits[0][channel], this.limits[1][channel]);
          const isGap = this.gaps && this.gaps[to >> 3] >> (to & 7) & 1;
          values[to] = isGap ? NaN : value;
          errors[to] = isGap ? 0 : this.patches[from] - value;
        }
      }
    }
    return { values, errors };
  }

  // Where a sample of a shown channel lies between the display's low and high.
  share(values, sample, place) {
    return (values[sample * this.basis.channels + this.shown[place]] - this.low[place]) / this.span[place];
  }

  drawPictures(reconstruction, errorMap) {
    const { values, errors } = this.rebuilt(), [rows, columns] = this.shape, channels = this.basis.channels;
    paint(reconstruction, rows, columns, (sample, colour) => {
      let light = 1;
      for (const place of this.sources[colour]) {
        const share = clamp(this.share(values, sample, place) || 0, 0, 1);
        light *= this.isInk ? 1 - share : share;
      }
      return 255 * light;
    });
    const levels = new Uint8Array(rows * columns).map((_, sample) => {
      let squares = 0;
      for (let at = sample * channels; at < (sample + 1) * channels; at++) squares += errors[at] ** 2;
      const root = Math.sqrt(Math.sqrt(squares / channels) / this.errorTop);
      return Math.min(root * this.errorColours.length, this.errorColours.length - 1);
    });
    paint(errorMap, rows, columns, (sample, colour) => this.errorColours[levels[sample]][colour]);
  }

  drawTraces(reconstruction, error) {
    const { values, errors } = this.rebuilt(), lanes = this.shown.length, count = this.shape[1];
    trace(reconstruction, lanes, count, (lane, at) => this.share(values, at, lane));
    trace(error, lanes, count, (lane, at) => 0.5 + errors[at * this.basis.channels + this.shown[lane]] / this.span[lane]);
  }
}

// Fills a canvas with `level(sample, colour)`, from 0 to 255.
function paint(canvas, rows, columns, level) {
  const image = new ImageData(columns, rows);
  for (let at = 0; at < image.data.length; at++) image.data[at] = at % 4 === 3 ? 255 : level(at >> 2, at % 4);
  Object.assign(canvas, { width: columns, height: rows });
  canvas.getContext("2d").putImageData(image, 0, 0);
}

// Sets a path to lines through `share(line, at)`, from 0 to 1, each in its own lane unless they are overlaid.
function trace(path, lines, count, share, isOverlaid = false) {
  let steps = "";
  for (let line = 0; line < lines; line++) {
    for (let at = 0, isDrawing = false; at < count; at++) {
      const depth = (isOverlaid ? 0 : line) + clamp(0.5 - FILLED * (share(line, at) - 0.5), 0, 1);
      if (!Number.isNaN(depth)) steps += `${isDrawing ? " " : "M"}${at},${Math.round(LANE_HEIGHT * depth)}`;
      isDrawing = !Number.isNaN(depth);
    }
  }
  path.setAttribute("d", steps);
}
