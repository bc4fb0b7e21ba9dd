// Reads the data that html.c and page_summary.c write.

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
 * @property {number} processes
 * @property {[string, string, number[], number[], number[]][]} report
 *	name, source, [muted, partial calls, failed calls, time suspended, estimated, self time
 *	estimated], the known measures, pairs of a bin and its count
 * @property {[string, number, number, number, number, number, number][]} flame
 *	name, parent, total, self, calls, estimated, self time estimated; costliest first
 * @property {(number|any[])[]} timeline
 *	Thread by thread: site, id and time begin a span, -1 - time ends one, and an array is as
 *	its first word says.
 * @property {string[]} warnings
 */

/** @typedef {{name: string, source: string, color: string, dimmed: boolean}} Site */
/** @typedef {{site: Site, id: number, start: number, end: number, values: Facts?}} Span */
/**
 * @typedef {object} Note
 * @property {number} start
 * @property {number} end
 * @property {number} rank
 * @property {string} category
 * @property {string} name
 * @property {Facts} values
 * @property {Lane} lane
 * @property {Note[]} causes where the arrows that lead here begin
 * @property {Note[]} effects
 */
/** @typedef {{name: string, fate: string, counters: Map<string, Counter>}} Process */
/** @typedef {{time: number, value: number, text: string}} Sample */
/** @typedef {{name: string, process: Process, samples: Sample[], low: Sample, high: Sample}} Counter */
/**
 * @typedef {object} Lane a thread or a task
 * @property {string} kind
 * @property {string} label
 * @property {string} name
 * @property {Process} process
 * @property {Span[][]} depths
 * @property {Note[]} notes
 */

/** @type {Data} */
const DATA = JSON.parse(byId("data").textContent || "");

/** @param {string[]} flat keys and values in turn */
function pairsOf(flat) {
	/** @type {Facts} */
	const pairs = [];
	for (let i = 0; i < flat.length; i += 2) pairs.push([flat[i], flat[i + 1]]);
	return pairs;
}

class Model {
	/** @param {Data["timeline"]} items */
	constructor(items) {
		/** @type {Lane[]} */
		this.lanes = [];
		/** @type {Process[]} */
		this.processes = [];
		/** @type {Map<number, Site>} */
		this.sites = new Map();
		/** @type {Span[]} */
		this.open = [];
		/** @type {Map<string, {causes: Note[], effects: Note[]}>} */
		this.flows = new Map();

		for (let at = 0; at < items.length; at++) {
			const item = items[at];
			if (typeof item !== "number") this.take(item);
			else if (item < 0) /** @type {Span} */ (this.open.pop()).end = -1 - item;
			else this.begin(item, Number(items[++at]), Number(items[++at]));
		}
		for (const process of this.processes)
			for (const counter of process.counters.values()) counter.samples.sort((a, b) => a.time - b.time);
		// A switch of the scheduler is told after it happened.
		for (const lane of this.lanes) lane.notes.sort((a, b) => a.start - b.start);
	}

	get lane() {
		return this.lanes[this.lanes.length - 1];
	}

	/**
	 * @param {number} site
	 * @param {number} id
	 * @param {number} start
	 */
	begin(site, id, start) {
		const span = { site: /** @type {Site} */ (this.sites.get(site)), id, start, end: start, values: null };
		const depths = this.lane.depths;
		if (depths.length === this.open.length) depths.push([]);
		depths[this.open.length].push(span);
		this.open.push(span);
	}

	/** @param {any[]} item */
	take([kind, ...fields]) {
		if (kind === "process") {
			this.processes.push({ name: fields[0], fate: fields[1], counters: new Map() });
		} else if (kind === "thread" || kind === "task") {
			const process = this.processes[this.processes.length - 1];
			this.lanes.push({ kind, label: fields[0], name: fields[1], process, depths: [], notes: [] });
		} else if (kind === "site") {
			this.sites.set(fields[0], { name: fields[1], source: fields[2], color: "", dimmed: false });
		} else if (kind === "values") {
			this.open[this.open.length - 1].values = pairsOf(fields);
		} else if (kind) {
			this.takeNote(kind, fields);
		}
	}

	/**
	 * @param {string} kind
	 * @param {any[]} fields
	 */
	takeNote(kind, [start, length, rank, category, flowId, name, ...flat]) {
		if (kind === "count") {
			this.count(name, start, flat[1]);
			return;
		}
		const lane = this.lane;
		const values = pairsOf(flat);
		/** @type {Note} */
		const note = { start, end: start + length, rank, category, name, values, lane, causes: [], effects: [] };
		lane.notes.push(note);
		if (kind === "note") return;
		const flow = this.flows.get(flowId) || { causes: [], effects: [] };
		this.flows.set(flowId, flow);
		if (kind === "out") {
			flow.causes.push(note);
			note.effects = flow.effects;
		} else {
			flow.effects.push(note);
			note.causes = flow.causes;
		}
	}

	/**
	 * @param {string} name
	 * @param {number} time
	 * @param {string} text
	 */
	count(name, time, text) {
		const process = this.lane.process;
		const zero = { time, value: 0, text: "0" };
		/** @type {Counter} */
		const counter = process.counters.get(name) || { name, process, samples: [], low: zero, high: zero };
		const sample = { time, value: Number(text), text };
		process.counters.set(name, counter);
		counter.samples.push(sample);
		if (sample.value < counter.low.value) counter.low = sample;
		if (sample.value > counter.high.value) counter.high = sample;
	}
}
