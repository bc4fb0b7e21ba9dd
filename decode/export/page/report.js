// The table of names, and the histogram of each one's durations.

const BINS_AN_OCTAVE = 4;
const ROWS_AT_ONCE = 200;
// In the order of enum measure.
const MEASURES = ["Total", "Self", "Calls", "Min", "Mean", "p50", "p99", "p99.9", "Max"];
const BY_NAME = -1;

/**
 * @typedef {object} Row
 * @property {string} name
 * @property {string} source
 * @property {boolean} muted
 * @property {string} remarks
 * @property {number} probes their part of the total
 * @property {number[]} measures only the first three, if no call is whole
 * @property {[number, number][]} bins rising, each with its count
 */

/**
 * @param {string} tag
 * @param {Record<string, string|number>} attributes
 * @param {...(Node|string)} children
 */
function shape(tag, attributes, ...children) {
	const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
	for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, String(value));
	made.append(...children);
	return made;
}

/**
 * Heights follow the square root of the count, so that a thin tail shows.
 * @param {Row["bins"]} bins
 * @param {Scale} scale over bins
 * @param {number} bottom
 * @param {number} height
 */
function binBoxes(bins, scale, bottom, height) {
	const most = Math.max(...bins.map(([, count]) => count));
	const pitch = scale.width / scale.length;
	return bins.map(([bin, count]) => {
		const tall = Math.max(height * Math.sqrt(count / most), 1.5);
		return { x: scale.x(bin), y: bottom - tall, width: pitch > 4 ? pitch - 1 : pitch, height: tall };
	});
}

/**
 * All the bars are one element, since a table has thousands.
 * @param {ReturnType<typeof binBoxes>} boxes
 */
function barsOf(boxes) {
	const outlines = boxes.map(({ x, y, width, height }) => `M${x} ${y}h${width}v${height}h${-width}z`);
	return shape("path", { class: "bins", d: outlines.join("") });
}

/**
 * @param {Row[]} rows
 * @param {number} width
 * @param {number} margin in bins
 */
function binScale(rows, width, margin) {
	const binned = rows.filter((row) => row.bins.length);
	const scale = new Scale();
	scale.from = binned.reduce((low, row) => Math.min(low, row.bins[0][0]), Infinity) - margin;
	scale.to = binned.reduce((high, row) => Math.max(high, row.bins[row.bins.length - 1][0]), 0) + 1 + margin;
	scale.width = width;
	return scale;
}

/**
 * @param {Row} row
 * @param {(bin: number) => void} choose
 */
function histogramOf(row, choose) {
	const [width, bottom, top] = [290, 128, 24];
	const scale = binScale([row], width, 6);
	// A low bar would be too small to click, so each has a column.
	const parts = row.bins.map(([bin, count]) => {
		const [low, high] = [bin, bin + 1].map((edge) => formatTime(Math.ceil(2 ** (edge / BINS_AN_OCTAVE))));
		const title = shape("title", {}, `${formatAmount(count, "call")} from ${low} to ${high}`);
		const box = { x: scale.x(bin), y: top, width: width / scale.length, height: bottom - top };
		const column = shape("rect", { class: "column", ...box }, title);
		column.addEventListener("click", () => choose(bin));
		return column;
	});
	parts.push(barsOf(binBoxes(row.bins, scale, bottom, bottom - top)));
	const xOf = (/** @type {number} */ time) => scale.x(Math.log2(Math.max(time, 1)) * BINS_AN_OCTAVE);
	parts.push(shape("line", { x1: 0, x2: width, y1: bottom + 0.5, y2: bottom + 0.5 }));
	const multiples = scale.length < 36 ? [1, 2, 5] : [1];
	let taken = -25;
	for (let power = 1; xOf(power) < width; power *= 10) {
		for (const time of multiples.map((multiple) => multiple * power)) {
			const x = xOf(time);
			if (x < taken + 42 || x > width - 18) continue;
			parts.push(shape("line", { x1: x, x2: x, y1: bottom, y2: bottom + 4 }));
			parts.push(shape("text", { x, y: bottom + 16, "text-anchor": "middle" }, formatMoment(time, time)));
			taken = x;
		}
	}
	for (const [label, side] of [["p50", "end"], ["p99", "start"]]) {
		const x = xOf(row.measures[MEASURES.indexOf(label)]);
		parts.push(shape("line", { class: "mark", x1: x, x2: x, y1: 8, y2: bottom }));
		parts.push(shape("text", { x: x + (side === "end" ? -4 : 4), y: 17, "text-anchor": side }, label));
	}
	return shape("svg", { viewBox: `0 0 ${width} ${bottom + 20}`, role: "img", "aria-label": "Durations" }, ...parts);
}

/**
 * @param {Row} row
 * @param {number} measure
 */
function formatMeasure(row, measure) {
	const value = row.measures[measure];
	if (value === undefined) return "–";
	if (MEASURES[measure] === "Calls") return (row.muted ? "≥ " : "") + formatCount(value);
	return DATA.logical ? formatCount(value) : formatTime(value);
}

/** @param {string} name */
function swatchOf(name) {
	const swatch = element("span", "swatch");
	swatch.style.background = look.colorOf(name);
	return swatch;
}

/**
 * @param {Summary["report"][number]} item
 * @returns {Row}
 */
function rowOf([name, source, notes, measures, flat]) {
	const [muted, partial, failed, suspended, estimated, selfEstimated, probes, open, earlier] = notes;
	/** @type {Row["bins"]} */
	const bins = [];
	for (let i = 0; i < flat.length; i += 2) bins.push([flat[i], flat[i + 1]]);
	const remarks = [
		failed && `${formatCount(failed)} failed`,
		open && `${formatCount(open)} open`,
		earlier && `${formatCount(earlier)} earlier`,
		partial > open + earlier && `${formatCount(partial - open - earlier)} partial`,
		suspended && `${formatTime(suspended)} suspended`,
		muted && "muted",
		estimated ? "estimated" : selfEstimated && "self-estimated",
	].filter(Boolean).join(", ");
	return { name, source, muted: Boolean(muted), remarks, probes, measures, bins };
}

class Report {
	/** @param {(name: string, bin?: number) => void} goTo shows the longest call of a name, or one in a bar */
	constructor(goTo) {
		this.goTo = goTo;
		/** @type {Row[]} */
		this.rows = [];
		this.sortedBy = 0;
		this.rising = false;
		this.limit = ROWS_AT_ONCE;
		/** @type {Row|undefined} */
		this.chosen = undefined;
		this.scale = new Scale();
		this.headings = ["Name", ...MEASURES].map((title, column) => {
			const heading = element("th", "", element("button", "", title));
			heading.addEventListener("click", () => this.sortBy(column - 1));
			return heading;
		});
		const probes = element("th", "", "Probes");
		probes.title = "How much of the total the recorder's own probes took, by their measured cost";
		byId("headings").append(...this.headings, DATA.probeCost ? probes : "", element("th", "", "Durations"));
		byId("more").addEventListener("click", () => {
			this.limit += ROWS_AT_ONCE;
			this.refresh();
		});
	}

	/** @param {Summary["report"]} items */
	show(items) {
		const name = this.chosen && this.chosen.name;
		this.rows = items.map(rowOf);
		this.chosen = this.rows.find((row) => row.name === name) || this.rows.find((row) => row.bins.length > 2);
		// All rows share one axis, so that they can be compared.
		this.scale = binScale(this.rows, 120, 0);
		this.sort();
	}

	/** @param {number} measure */
	sortBy(measure) {
		this.rising = measure === this.sortedBy ? !this.rising : measure === BY_NAME;
		this.sortedBy = measure;
		this.sort();
		byId("table").scrollTop = 0;
	}

	sort() {
		const measure = this.sortedBy;
		const order = new Intl.Collator("en", { numeric: true });
		const sign = this.rising ? 1 : -1;
		const unknown = (/** @type {Row} */ row) => Number(measure >= row.measures.length);
		this.rows.sort((a, b) =>
			measure === BY_NAME
				? sign * order.compare(a.name, b.name)
				: unknown(a) - unknown(b) || sign * (a.measures[measure] - b.measures[measure]) || 0
		);
		this.refresh();
	}

	/** @param {Row} row */
	lineOf(row) {
		const height = 16;
		const remarks = row.remarks && element("span", "dim", ` (${row.remarks})`);
		const name = element("td", "", element("div", "named", swatchOf(row.name), shrinkable(row.name), remarks));
		const bars = barsOf(binBoxes(row.bins, this.scale, height, height));
		const bins = shape("svg", { width: this.scale.width, height }, bars);
		const cells = MEASURES.map((_, measure) => element("td", "", formatMeasure(row, measure)));
		if (row.bins.length) {
			const longest = buttonOf(formatMeasure(row, MEASURES.length - 1), () => this.goTo(row.name));
			longest.title = "Go to this call";
			cells[MEASURES.length - 1].replaceChildren(longest);
		}
		if (DATA.probeCost) cells.push(element("td", "dim", formatShare(row.probes, row.measures[0])));
		const line = element("tr", "", name, ...cells, element("td", "", bins));
		const choose = () => {
			for (const other of byId("report").children) other.setAttribute("aria-selected", String(other === line));
			this.chosen = row;
			this.showLatency(row);
		};
		line.tabIndex = 0;
		line.setAttribute("aria-selected", String(row === this.chosen));
		line.addEventListener("click", choose);
		line.addEventListener("focus", choose);
		return line;
	}

	/** @param {Row} row */
	showLatency(row) {
		const whole = row.bins.reduce((sum, [, count]) => sum + count, 0);
		const caption = whole
			? `Durations of ${formatAmount(whole, "whole call")}. Heights follow the square root of the count. ` +
			"Click a bar to go to one of its calls, and again for the next."
			: "No call has both its ends here, so no duration is known.";
		byId("latency").replaceChildren(
			element("h3", "named", swatchOf(row.name), shrinkable(row.name)),
			element("p", "dim", row.source),
			element("p", "", row.remarks),
			whole ? histogramOf(row, (bin) => this.goTo(row.name, bin)) : "",
			element("p", "dim", caption)
		);
	}

	refresh() {
		const found = this.rows.filter((row) => look.matches(row.name));
		const shown = found.slice(0, this.limit);
		const all = formatAmount(this.rows.length, "name");
		if (!this.chosen || !found.includes(this.chosen)) this.chosen = found[0];
		this.headings.forEach((heading, column) => {
			const order = this.rising ? "ascending" : "descending";
			if (column - 1 === this.sortedBy) heading.setAttribute("aria-sort", order);
			else heading.removeAttribute("aria-sort");
		});
		byId("report").replaceChildren(...shown.map((row) => this.lineOf(row)));
		byId("rows").textContent = shown.length < this.rows.length ? `${formatCount(shown.length)} of ${all}` : all;
		byId("more").hidden = shown.length === found.length;
		if (this.chosen) this.showLatency(this.chosen);
		else byId("latency").replaceChildren();
	}
}
