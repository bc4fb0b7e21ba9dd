// The horizontal bands of the timeline: one for each thread or task, and one for each counter.

const HEADING = 22;
const NOTE_ROW = 14;
const BAND_GAP = 6;
const COUNTER_HEIGHT = 30;
const FOLDED_DEPTH = 12; // rows of a thread until it is unfolded
const NEAR = 5; // pixels within which the pointer finds something thin
const RANK_WARNING = 3; // see enum note_rank

/** @typedef {Description & {item?: Span|Note, start: number, end: number}} Hit */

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
function drawHeading(pen, scale, top, title, detail) {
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
		return Math.min(this.lane.depths.length, this.folded ? FOLDED_DEPTH : Infinity);
	}

	get spansTop() {
		return this.top + HEADING + (this.lane.notes.length ? NOTE_ROW : 0);
	}

	get notesMiddle() {
		return this.top + HEADING + NOTE_ROW / 2 - 1;
	}

	get height() {
		return this.spansTop - this.top + this.rows * ROW + BAND_GAP;
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Scale} scale
	 * @param {Surface} surface
	 */
	draw(pen, scale, surface) {
		const { kind, label, name, process, depths } = this.lane;
		const hidden = depths.length - FOLDED_DEPTH;
		const fold = this.folded ? ` · click to show ${formatAmount(hidden, "deeper level")}` : " · click to fold";
		const detail = `${kind} ${label}${processDetail(process)}${hidden > 0 ? fold : ""}`;
		drawHeading(pen, scale, this.top, name || kind, detail);
		const first = Math.max(0, Math.floor((surface.top - this.spansTop) / ROW));
		const last = Math.min(this.rows, Math.ceil((surface.bottom - this.spansTop) / ROW));
		for (let depth = first; depth < last; depth++)
			this.drawRow(pen, scale, depths[depth], this.spansTop + depth * ROW);
		this.drawNotes(pen, scale);
	}

	/**
	 * Of the spans that share a pixel the first is drawn, or else one that matches the search.
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Scale} scale
	 * @param {Span[]} spans
	 * @param {number} y
	 */
	drawRow(pen, scale, spans, y) {
		const first = bisect(0, spans.length, (i) => spans[i].end >= scale.from);
		for (const dimmed of look.search ? [true, false] : [false]) {
			let covered = -Infinity;
			for (let i = first; i < spans.length && spans[i].start <= scale.to; i++) {
				const span = spans[i];
				if (span.end < covered || span.site.dimmed !== dimmed) continue;
				const box = { ...scale.extent(span), y };
				drawBox(pen, box, spanValue(span, "rec.color") || span.site.color, span.site.name, dimmed);
				if (span.values) this.drawTrouble(pen, box, span);
				covered = scale.time(box.x + box.width);
			}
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
		if (!failed && !spanValue(span, "rec.flags")) return;
		pen.fillStyle = failed ? look.theme.error : look.theme.warning;
		pen.fillRect(box.x, box.y + ROW - 3, Math.max(box.width - 1, 1), 2);
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Scale} scale
	 */
	drawNotes(pen, scale) {
		const { notes } = this.lane;
		const { dim, warning, error, muted } = look.theme;
		const y = this.notesMiddle;
		let covered = -Infinity;
		let coveredRank = 0;
		for (let i = bisect(0, notes.length, (at) => notes[at].end >= scale.from); i < notes.length; i++) {
			const note = notes[i];
			if (note.start > scale.to) break;
			if (note.end < covered && note.rank <= coveredRank) continue;
			const { x, width } = scale.extent(note);
			pen.fillStyle = muted;
			if (width > 1) pen.fillRect(x, y - 2, width, 4);
			pen.fillStyle = note.rank > RANK_WARNING ? error : note.rank === RANK_WARNING ? warning : dim;
			pen.beginPath();
			pen.moveTo(x - 3.5, y - 3);
			pen.lineTo(x + 3.5, y - 3);
			pen.lineTo(x, y + 4);
			pen.fill();
			covered = scale.time(x + width + 2);
			coveredRank = note.rank;
		}
	}

	/**
	 * @param {Scale} scale
	 * @param {number} x
	 * @param {number} y
	 * @returns {Hit?}
	 */
	hit(scale, x, y) {
		if (y < this.top + HEADING) return null;
		if (y < this.spansTop) {
			const note = itemNear(this.lane.notes, scale, x);
			return note && this.describeNote(note);
		}
		const depth = Math.floor((y - this.spansTop) / ROW);
		const span = depth < this.rows ? itemNear(this.lane.depths[depth], scale, x) : null;
		return span && this.describeSpan(span);
	}

	/**
	 * @param {Note} note
	 * @returns {Hit}
	 */
	describeNote(note) {
		const { name, start, end } = note;
		/** @type {Facts} */
		const facts = [
			["Kind", note.category],
			["At", formatMoment(start, 1)],
			["Duration", end > start ? formatTime(end - start) : ""],
		];
		return { item: note, name, start, end, facts: facts.concat(note.values) };
	}

	/**
	 * @param {Span} span
	 * @returns {Hit}
	 */
	describeSpan(span) {
		const { site, start, end } = span;
		/** @type {Facts} */
		const facts = [
			["Duration", formatTime(end - start)],
			["Start", formatMoment(start, 1)],
			["ID", span.id ? `${this.lane.label}:${span.id}` : ""],
			["Source", site.source],
		];
		return { item: span, name: site.name, start, end, facts: facts.concat(span.values || []) };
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
