// What the views show, and what they ask of the source of their data: exported.js or served.js.

/**
 * @typedef {object} Data
 * @property {string} command
 * @property {string} fate
 * @property {number} began milliseconds since the epoch
 * @property {boolean} logical times are ticks, not nanoseconds
 * @property {boolean} windowed
 * @property {boolean} filtered
 * @property {number} from
 * @property {number} to
 * @property {number} duration
 * @property {number} events
 * @property {number} lost
 * @property {number} threads
 * @property {number} tasks
 * @property {number} processes
 * @property {number} probeCost picoseconds an event, or 0
 * @property {string[]} warnings
 */

/**
 * @typedef {object} Summary
 * @property {[string, string, number[], number[], number[]][]} report
 *	name, source, [muted, partial calls, failed calls, time suspended, estimated, self time
 *	estimated, the probes' part of the total, those of the partial calls that are open, those of the
 *	rest that began earlier], the known measures, pairs of a bin and its count
 * @property {[string, number, number, number, number, number, number, number][]} flame
 *	name, parent, total, self, calls, estimated, self time estimated, inherited spans; costliest first
 * @property {string[]} warnings
 */

/** @typedef {{start: number, end: number}} Stretch */
/** @typedef {{name: string, source: string}} Site */
/**
 * @typedef {object} Span one call, or several that are too close to tell apart
 * @property {Site} site of the longest, as are `id` and `values`
 * @property {number} id
 * @property {number} depth from 0
 * @property {number} start
 * @property {number} end
 * @property {Facts?} values
 * @property {Stretch & {count: number}} [dense] how many they are, and the time of the longest
 * @property {string} [caller] the place of the call
 */
/**
 * @typedef {object} Note a mark, or several of one kind
 * @property {number} start
 * @property {number} end
 * @property {number} count
 * @property {number} rank
 * @property {string} category
 * @property {string} name
 * @property {Facts} values
 * @property {string} kind "out" and "in" are the ends of an arrow
 * @property {string} flow the same at both ends
 */
/** @typedef {{name: string, fate: string, counters: Map<string, Counter>}} Process */
/** @typedef {{time: number, value: number, text: string}} Sample */
/** @typedef {{name: string, process: Process, samples: Sample[], low: Sample, high: Sample}} Counter */
/**
 * @typedef {object} Lane a thread or a task
 * @property {string} key
 * @property {string} kind
 * @property {string} label
 * @property {string} name
 * @property {Process} process
 * @property {number} depth how many levels it has
 * @property {boolean} hasNotes
 * @property {Span[][]} depths
 * @property {Span[][]} hits those that match the search, by depth
 * @property {Note[]} notes
 * @property {(Stretch & {count: number})[]} leftOut where an exported page lacks calls
 * @property {Stretch} known the time for which `depths` is filled
 */

/** @typedef {{lane: Lane, start: number, id: number}} Place of a call; of a mark if `id` is 0 */
/**
 * @typedef {object} Quest
 * @property {"next"|"previous"|"longest"} order
 * @property {Place?} after
 * @property {string} [search] a part of a name or of KEY=VALUE, or a span's ID
 * @property {string} [name] in its place: the whole calls of this name
 * @property {number} [bin] and only those in this bar of the histogram
 * @property {Stretch?} [range] and within this time
 */
/**
 * @typedef {object} Call
 * @property {Span[]} frames the call, and then its callers
 * @property {[number, string][]} lines of its source
 * @property {string[]} warnings
 */
/** @typedef {{scale: Scale, showsAll: boolean, rows: Map<Lane, [number, number]>, counters: Counter[]}} Sight */
/** @typedef {ExportedSource|ServedSource} Source */

const INITIAL = JSON.parse(byId("data").textContent || "");
/** @type {Data} */
const DATA = INITIAL;

/** @param {string[]} flat keys and values in turn */
function pairsOf(flat) {
	/** @type {Facts} */
	const pairs = [];
	for (let i = 0; i < flat.length; i += 2) pairs.push([flat[i], flat[i + 1]]);
	return pairs;
}

/**
 * @param {string} key
 * @param {Process} process
 * @param {string[]} title its kind, label and name
 * @returns {Lane}
 */
function laneOf(key, process, [kind, label, name]) {
	const contents = { depths: [], hits: [], notes: [], leftOut: [], known: { start: -Infinity, end: Infinity } };
	return { key, kind, label, name, process, depth: 0, hasNotes: false, ...contents };
}

/**
 * @param {any[]} marker as page_marker() writes it
 * @returns {Note}
 */
function noteOf([kind, start, length, rank, category, flow, name, ...flat]) {
	return { start, end: start + length, count: 1, rank, category, name, values: pairsOf(flat), kind, flow };
}

/**
 * @param {number} time
 * @param {string|number} value
 */
function sampleOf(time, value) {
	return { time, value: Number(value), text: String(value) };
}

/**
 * The counter of that name, whose range now takes in `samples`.
 * @param {Process} process
 * @param {string} name
 * @param {Sample[]} samples
 */
function counterWith(process, name, samples) {
	const zero = sampleOf(0, 0);
	/** @type {Counter} */
	const counter = process.counters.get(name) || { name, process, samples: [], low: zero, high: zero };
	process.counters.set(name, counter);
	for (const sample of samples) {
		if (sample.value < counter.low.value) counter.low = sample;
		if (sample.value > counter.high.value) counter.high = sample;
	}
	return counter;
}

/**
 * The one call that a span stands for: itself, or the longest.
 * @param {Span} span
 * @returns {Span}
 */
function callOf(span) {
	return span.dense ? { ...span, start: span.dense.start, end: span.dense.end, dense: undefined } : span;
}

/**
 * Those of `items`, which do not overlap, that reach into the scale's time.
 * @template {Stretch} T
 * @param {T[]} items
 * @param {{from: number, to: number}} scale
 */
function itemsIn(items, { from, to }) {
	const first = bisect(0, items.length, (i) => items[i].end >= from);
	return items.slice(first, bisect(first, items.length, (i) => items[i].start > to));
}
