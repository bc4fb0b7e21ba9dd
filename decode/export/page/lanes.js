// The horizontal bands of the timeline: one for each thread or task, and one for each counter.

const HEADING = 22;
const NOTE_ROW = 14;
const BAND_GAP = 6;
const COUNTER_HEIGHT = 30;
const FOLDED_DEPTH = 12; // rows of a thread until it is unfolded
const NEAR = 5; // pixels within which the pointer finds something thin
const LEFT_OUT_ROW = 12;

/** @typedef {Description & Stretch & {span?: Span, notes?: Note[]}} Hit */

// The part of time that is shown, across a width.
class Scale {
	constructor() {
		this.from = 0;
		this.to = 1;
		this.width = 1;
	}

	get length() {
		return this.to - this.from;
	}

	/** @param {number} time */
	x(time) {
		return ((time - this.from) / this.length) * this.width;
	}

	/** @param {number} x */
	time(x) {
		return this.from + (x / this.width) * this.length;
	}

	/** @param {{start: number, end: number}} item */
	extent(item) {
		const x = Math.max(this.x(item.start), -2);
		return { x, width: Math.max(Math.min(this.x(item.end), this.width + 4) - x, 1) };
	}
}

/**
 * The item nearest to `x`, if any is near. The items do not overlap.
 * @template {{start: number, end: number}} T
 * @param {T[]} items
 * @param {Scale} scale
 * @param {number} x
 */
function itemNear(items, scale, x) {
	const next = bisect(0, items.length, (i) => scale.x(items[i].end) >= x);
	const after = next < items.length ? scale.x(items[next].start) - x : Infinity;
	const before = next ? x - scale.x(items[next - 1].end) : Infinity;
	return Math.min(before, after) > NEAR ? null : items[before < after ? next - 1 : next];
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scale} scale
 * @param {number} top
 * @param {string} title
 * @param {string} detail
 */
function drawHeading(pen, scale, top, title, detail, news = "") {
	pen.fillStyle = look.theme.band;
	pen.fillRect(0, top, scale.width, HEADING - 3);
	pen.fillStyle = look.theme.line;
	pen.fillRect(0, top, scale.width, 1);
	pen.font = `600 ${look.theme.font}`;
	pen.fillStyle = look.theme.text;
	const shown = fitText(pen, title, scale.width / 2);
	const end = 16 + pen.measureText(shown).width;
	pen.fillText(shown, 16, top + HEADING / 2 - 1);
	pen.font = look.theme.font;
	pen.fillStyle = look.theme.dim;
	pen.fillText(detail, end + 10, top + HEADING / 2 - 1);
	pen.fillStyle = look.theme.accent;
	pen.fillText(news, end + 20 + pen.measureText(detail).width, top + HEADING / 2 - 1);
}

/** @param {Process} process */
function processDetail(process) {
	return DATA.processes > 1 ? ` · ${process.name}, ${process.fate}` : "";
}

/**
 * @param {Span} span
 * @param {string} key
 */
function spanValue(span, key) {
	const found = span.values && span.values.find((pair) => pair[0] === key);
	return found ? found[1] : "";
}

class LaneBand {
	/** @param {Lane} lane */
	constructor(lane) {
		this.lane = lane;
		this.top = 0;
		this.folded = true;
	}

	get rows() {
		return Math.min(this.lane.depth, this.folded ? FOLDED_DEPTH : Infinity);
	}

	get spansTop() {
		return this.top + HEADING + (this.lane.hasNotes ? NOTE_ROW : 0);
	}

	get notesMiddle() {
		return this.top + HEADING + NOTE_ROW / 2 - 1;
	}

	get height() {
		return this.spansTop - this.top + this.rows * ROW + (this.lane.leftOut.length ? LEFT_OUT_ROW : 0) + BAND_GAP;
	}

	/**
	 * @param {{top: number, bottom: number}} surface
	 * @returns {[number, number]} the first row in view, and the one after the last
	 */
	rowsIn({ top, bottom }) {
		const first = clamp(Math.floor((top - this.spansTop) / ROW), 0, this.rows);
		return [first, clamp(Math.ceil((bottom - this.spansTop) / ROW), first, this.rows)];
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Scale} scale
	 * @param {Surface} surface
	 */
	draw(pen, scale, surface) {
		const { kind, label, name, process, depth, depths, hits } = this.lane;
		const hidden = depth - FOLDED_DEPTH;
		const fold = this.folded ? ` · click to show ${formatAmount(hidden, "deeper level")}` : " · click to fold";
		const detail = `${kind} ${label}${processDetail(process)}${hidden > 0 ? fold : ""}`;
		const folded = hits.filter((spans, row) => row >= this.rows && itemsIn(spans, scale).length).length;
		const news = folded ? `matches in ${formatAmount(folded, "folded level")}` : "";
		drawHeading(pen, scale, this.top, name || kind, detail, news);
		this.drawUnknown(pen, scale, surface);
		const [first, end] = this.rowsIn(surface);
		for (let row = first; row < end; row++) {
			this.drawRow(pen, scale, depths[row] || [], row, Boolean(look.search));
			this.drawRow(pen, scale, hits[row] || [], row, false);
		}
		drawNotes(pen, scale, this.lane.notes, this.notesMiddle);
	}

	/**
	 * Marks the times whose calls are left out, or have yet to come.
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Scale} scale
	 * @param {Surface} surface
	 */
	drawUnknown(pen, scale, surface) {
		const { leftOut, known } = this.lane;
		const y = Math.max(this.spansTop, surface.top);
		const height = Math.min(this.top + this.height - BAND_GAP, surface.bottom) - y;
		/** @type {Stretch[]} */
		const stretches = [];
		for (const { start, end } of itemsIn(leftOut, scale)) {
			const last = stretches[stretches.length - 1];
			if (last && scale.x(start) - scale.x(last.end) < 2) last.end = end;
			else stretches.push({ start, end });
		}
		for (const stretch of stretches) drawHatching(pen, { ...scale.extent(stretch), y, height });
		pen.fillStyle = look.theme.muted;
		if (known.start > scale.from) pen.fillRect(0, y, Math.min(scale.x(known.start), scale.width), height);
		if (known.end < scale.to) pen.fillRect(Math.max(scale.x(known.end), 0), y, scale.width, height);
	}

	/**
	 * Of the spans that share a pixel the first is drawn. Thin ones fill whole pixels, so that they
	 * do not fade.
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Scale} scale
	 * @param {Span[]} spans
	 * @param {number} row
	 * @param {boolean} dimmed
	 */
	drawRow(pen, scale, spans, row, dimmed) {
		const y = this.spansTop + row * ROW;
		let covered = -Infinity;
		for (const span of itemsIn(spans, scale)) {
			if (span.end < covered) continue;
			let { x, width } = scale.extent(span);
			const color = spanValue(span, "rec.color") || look.colorOf(span.site.name);
			if (span.dense || width < 3) {
				const right = (span.dense ? Math.ceil : Math.round)(x + width);
				x = Math.floor(x);
				width = Math.max(right - x, 1);
				pen.fillStyle = dimmed ? look.theme.muted : color;
				pen.fillRect(x, y, width, ROW - 1);
			} else {
				drawBox(pen, { x, y, width }, color, span.site.name, dimmed);
			}
			if (span.values) this.drawTrouble(pen, { x, y, width }, span);
			covered = scale.time(x + width);
		}
	}

	/**
	 * Underlines a span that failed, or that has an inferred end.
	 * @param {CanvasRenderingContext2D} pen
	 * @param {{x: number, y: number, width: number}} box
	 * @param {Span} span
	 */
	drawTrouble(pen, box, span) {
		const failed = span.values && span.values.some(([key]) => key === "error");
		if (!failed && ["", "estimated"].includes(spanValue(span, "rec.flags"))) return;
		pen.fillStyle = failed ? look.theme.error : look.theme.warning;
		pen.fillRect(box.x, box.y + ROW - 3, Math.max(box.width - 1, 1), 2);
	}

	/**
	 * @param {Scale} scale
	 * @param {number} x
	 * @param {number} y
	 * @returns {Hit?}
	 */
	hit(scale, x, y) {
		if (y < this.top + HEADING) return null;
		const { lane } = this;
		if (y < this.spansTop) return describeNotes(notesNear(lane.notes, scale, x));
		const row = Math.floor((y - this.spansTop) / ROW);
		const near = (/** @type {Span[][]} */ depths) => itemNear((row < this.rows && depths[row]) || [], scale, x);
		// What stands out is what the pointer is after.
		const span = near(lane.hits) || near(lane.depths);
		if (span) return describeSpan(lane, span);
		const gap = itemNear(lane.leftOut, scale, x);
		if (!gap) return null;
		const name = `${formatAmount(gap.count, "call")} left out`;
		return { ...gap, name, facts: [["From", formatRange(gap.start, gap.end)]] };
	}
}

/**
 * As it was recorded, which a number may not hold exactly.
 * @param {Sample} sample
 */
function formatSample({ value, text }) {
	return Number.isSafeInteger(value) ? formatCount(value) : text;
}

class CounterBand {
	/** @param {Counter} counter */
	constructor(counter) {
		this.counter = counter;
		this.top = 0;
		this.height = HEADING + COUNTER_HEIGHT + BAND_GAP;
	}

	/**
	 * The last sample up to `time`, or -1.
	 * @param {number} time
	 */
	indexAt(time) {
		const { samples } = this.counter;
		return bisect(0, samples.length, (i) => samples[i].time > time) - 1;
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Scale} scale
	 */
	draw(pen, scale) {
		const { name, process, samples, low, high } = this.counter;
		const range = `counter, drawn from ${formatSample(low)} to ${formatSample(high)}`;
		drawHeading(pen, scale, this.top, name, range + processDetail(process));
		// Halved, since the distance between two doubles may be too great for one.
		const reach = high.value / 2 - low.value / 2 || 1;
		const yOf = (/** @type {number} */ value) =>
			this.top + HEADING + COUNTER_HEIGHT * (1 - (value / 2 - low.value / 2) / reach);
		const first = Math.max(this.indexAt(scale.from), 0);
		const last = this.indexAt(scale.to);
		if (last < first) return;
		let y = yOf(0);
		pen.beginPath();
		for (let i = first; i <= last; i++) {
			const x = Math.max(scale.x(samples[i].time), -2);
			pen.lineTo(x, y);
			y = yOf(samples[i].value);
			pen.lineTo(x, y);
		}
		pen.lineTo(scale.width + 2, y);
		pen.strokeStyle = pen.fillStyle = look.theme.accent;
		pen.stroke();
		pen.lineTo(scale.width + 2, yOf(0));
		pen.globalAlpha = 0.16;
		pen.fill();
		pen.globalAlpha = 1;
	}

	/**
	 * @param {Scale} scale
	 * @param {number} x
	 * @returns {Hit?}
	 */
	hit(scale, x) {
		const sample = this.counter.samples[this.indexAt(scale.time(x))];
		if (!sample) return null;
		/** @type {Facts} */
		const facts = [["Value", sample.text], ["Since", formatMoment(sample.time, 1)]];
		return { name: this.counter.name, start: sample.time, end: sample.time, facts };
	}
}
