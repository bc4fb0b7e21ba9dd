// The source of a page that `rectrace view` serves. It asks the server for what is in view; the
// files in decode/view/ write the answers.

const POLL_INDEXING_MS = 250;
const POLL_LIVE_MS = 500;
const LANES_AT_ONCE = 256;
const ROWS_AHEAD = 4; // so that a little scrolling needs no new answer
const CALL_FAILED = 1 << 16; // see CELL_FAILED

/**
 * @typedef {object} Run
 * @property {number} serial rises whenever the server has looked at the run again
 * @property {boolean} live
 * @property {number} indexed percent
 * @property {[string, string][]} processList name and fate
 * @property {[string, number, string, string, string, number, number, [string, number, number][]][]} lanes
 *	key, process, kind, label, name, depth, whether it has marks, and its counters with their ranges
 */
/**
 * @typedef {object} Explanation
 * @property {string} [obstacle] why there is none
 * @property {boolean} [isLong] it is worked out only if asked for again
 * @property {string[]} verdicts
 * @property {number} from the time that the typical calls come from
 * @property {number} to
 * @property {number} threadsLeftOut
 * @property {number} typicalCalls
 * @property {number} typical their mean
 * @property {[number, string, string, string][]} causes extra time, its share, call path, remarks
 * @property {[number, string, string, string][]} handed
 */

/**
 * @param {string} question
 * @param {Record<string, string|number|undefined>} details
 * @param {AbortSignal} [signal]
 */
async function ask(question, details, signal) {
	const query = new URLSearchParams();
	for (const [key, value] of Object.entries(details)) if (value !== undefined) query.set(key, String(value));
	const reply = await fetch(`${question}?${query}`, { signal }).catch((error) => {
		throw error.name === "AbortError" ? error : new Error("No answer: has `rectrace view` ended?");
	});
	if (!reply.ok) throw new Error(await reply.text());
	return reply.json();
}

/**
 * A call's flags and colour, as an export gives them.
 * @param {number} flags
 * @returns {Facts}
 */
function flagValues(flags, color = 0) {
	const words = Object.keys(FLAGS).filter((_, bit) => (flags >> bit) & 1);
	/** @type {Facts} */
	const values = words.length ? [["rec.flags", words.join(" ")]] : [];
	if (flags & CALL_FAILED) values.push(["error", ""]);
	if (color) values.push(["rec.color", `#${color.toString(16).slice(1)}`]);
	return values;
}

/**
 * @param {number[]} flat as put_calls() writes them
 * @param {Map<number, Site & {flags: number}>} sites
 */
function spansOf(flat, sites) {
	/** @type {Span[][]} */
	const depths = [];
	for (let i = 1; i < flat.length; i += 10) {
		const [depth, number, id, start, extent, count, offset, length, own, color] = flat.slice(i, i + 10);
		const site = /** @type {Site & {flags: number}} */ (sites.get(number));
		const flags = own | site.flags;
		const values = flags || color ? flagValues(flags, color) : null;
		const dense = count > 1 ? { count, start: start + offset, end: start + offset + length } : undefined;
		(depths[depth] = depths[depth] || []).push({ site, id, depth, start, end: start + extent, values, dense });
	}
	return depths;
}

class ServedSource {
	/**
	 * @param {Run & Data} run
	 * @param {{grew: () => void, loaded: () => void}} listener
	 */
	constructor(run, listener) {
		this.listener = listener;
		this.run = run;
		/** @type {Lane[]} */
		this.lanes = [];
		/** @type {Map<string, Lane>} */
		this.byKey = new Map();
		/** @type {Process[]} */
		this.processes = [];
		/** @type {Map<Counter, Lane[]>} the lanes that give each its values */
		this.counters = new Map();
		/** @type {Lane[]} those that hold spans */
		this.filled = [];
		this.shown = ""; // the question whose answer they hold
		this.isCoarse = false;
		/** @type {AbortController?} */
		this.loading = null;
		this.isRefining = false;
		this.take(run);
	}

	get isComplete() {
		return this.run.indexed === 100;
	}

	/** @param {Run & Data} run */
	take(run) {
		Object.assign(DATA, (this.run = run));
		this.processes = run.processList.map(([name, fate], place) =>
			Object.assign(this.processes[place] || { counters: new Map() }, { name, fate })
		);
		this.counters.clear();
		this.lanes = run.lanes.map(([key, place, kind, label, name, depth, hasNotes, counters]) => {
			const process = this.processes[place];
			const lane = this.byKey.get(key) || { ...laneOf(key, process, []), known: { start: 0, end: 0 } };
			for (const [title, low, high] of counters) {
				const counter = counterWith(process, title, [sampleOf(0, low), sampleOf(0, high)]);
				const givers = this.counters.get(counter) || [];
				this.counters.set(counter, givers);
				givers.push(lane);
			}
			return Object.assign(lane, { kind, label, name, depth, hasNotes: Boolean(hasNotes) });
		});
		this.byKey = new Map(this.lanes.map((lane) => [lane.key, lane]));
	}

	// Keeps up with the index as it is built, and with the program as it runs.
	async follow() {
		while (this.run.live || !this.isComplete) {
			await new Promise((done) => setTimeout(done, this.isComplete ? POLL_LIVE_MS : POLL_INDEXING_MS));
			if (document.hidden && this.isComplete) continue;
			this.take(await ask("run", {}));
			this.listener.grew();
		}
	}

	/**
	 * Is called after each move and drawing. One question is under way at a time, so a drag never
	 * piles them up.
	 * @param {Sight} sight
	 */
	lookAt({ scale, rows, counters }) {
		for (const lane of counters.flatMap((counter) => this.counters.get(counter) || []))
			if (!rows.has(lane) && rows.size < LANES_AT_ONCE) rows.set(lane, [0, 0]);
		const lanes = [...rows].map(([{ key }, [first, end]]) => {
			const [above, below] = [first - (first % ROWS_AHEAD), Math.ceil(end / ROWS_AHEAD) * ROWS_AHEAD];
			return `${key}:${above}:${below}`;
		});
		const [from, to] = [Math.floor(scale.from), Math.ceil(scale.to)];
		const pixels = clamp(Math.round(scale.width), 1, 4096);
		const details = { from, to, pixels, lanes: lanes.join(), search: look.search || undefined };
		const question = JSON.stringify([details, this.run.serial, this.run.indexed]);
		const isNew = question !== this.shown && lanes.length > 0;
		byId("timeline").setAttribute("aria-busy", String(isNew || this.isCoarse || !this.isComplete));
		if (isNew && this.loading && this.isRefining) this.loading.abort();
		if (this.loading || !(isNew || (this.isCoarse && lanes.length))) return;
		attempt(this.load([...rows.keys()], { ...details, fine: isNew ? undefined : 1 }, question));
	}

	/**
	 * @param {Lane[]} lanes
	 * @param {{from: number, to: number, fine?: number}} details
	 * @param {string} question
	 */
	async load(lanes, details, question) {
		const { signal } = (this.loading = new AbortController());
		this.isRefining = Boolean(details.fine);
		try {
			const answers = await ask("window", details, signal);
			for (const lane of this.filled)
				Object.assign(lane, { depths: [], hits: [], notes: [], known: { start: 0, end: 0 } });
			for (const counter of this.counters.keys()) counter.samples = [];
			lanes.forEach((lane, i) => this.fill(lane, answers[i], details));
			for (const counter of this.counters.keys()) counter.samples.sort((a, b) => a.time - b.time);
			this.filled = lanes;
			this.isCoarse = !details.fine && answers.some((/** @type {any} */ answer) => answer.coarse);
			this.shown = question;
			this.listener.loaded();
		} finally {
			this.loading = null;
			if (signal.aborted) this.listener.loaded();
		}
	}

	/**
	 * @param {Lane} lane
	 * @param {Record<"calls"|"hits"|"marks"|"counters"|"earlier"|"sites", any[]> & {unknownUntil: number}} answer
	 * @param {{from: number, to: number}} window
	 */
	fill(lane, { calls, hits, marks, counters, earlier, sites: list, unknownUntil }, { from, to }) {
		const estimated = 1 << Object.keys(FLAGS).indexOf("estimated");
		const sites = new Map(
			list.slice(1).map(([id, name, source, guessed]) => [id, { name, source, flags: guessed * estimated }])
		);
		lane.depths = spansOf(calls, sites);
		lane.hits = spansOf(hits, sites);
		lane.known = { start: Math.max(from, unknownUntil), end: to };
		lane.notes = marks.slice(1).map(([start, length, count, rank, category, name]) => ({
			...noteOf(["note", start, length, rank, category, "", name]),
			count,
		}));
		lane.notes.sort((a, b) => a.start - b.start);
		for (const [id, time, count, low, high, last] of [...earlier.slice(1), ...counters.slice(1)]) {
			const counter = lane.process.counters.get(/** @type {Site} */ (sites.get(id)).name);
			const values = count > 1 ? [low, high, last] : [last];
			if (counter) counter.samples.push(...values.map((value) => sampleOf(time, value)));
		}
	}

	search() {
		for (const lane of this.filled) lane.hits = [];
	}

	/**
	 * @param {{thread: string, start: number, id: number}?} hit
	 * @returns {Place?}
	 */
	placeOf(hit) {
		const lane = hit && this.byKey.get(hit.thread);
		return hit && lane ? { lane, start: hit.start, id: hit.id } : null;
	}

	/**
	 * @param {Quest} quest
	 * @param {AbortSignal} signal
	 */
	async find({ order, after, search, name, bin, range }, signal) {
		const start = after ? Math.floor(after.start) : order === "previous" ? DATA.to + 1 : 0;
		const call = after && after.id ? { thread: after.lane.key, id: after.id } : {};
		const within = range ? { from: range.start, to: range.end } : {};
		return this.placeOf(await ask("find", { order, search, name, bin, start, ...call, ...within }, signal));
	}

	/**
	 * @param {Lane} lane
	 * @param {number} id
	 * @param {AbortSignal} signal
	 * @returns {Promise<Call?>}
	 */
	async call(lane, id, signal) {
		/** @type {{frames: any[][], lines: any[], callerLines: any[], warnings: string[]}} */
		const answer = await ask("call", { thread: lane.key, id }, signal);
		const frames = answer.frames.map(([number, start, end, depth, flags, name, source, caller]) => (
			{ site: { name, source }, id: number, depth, start, end, values: flagValues(flags), caller }
		));
		/** @type {(lines: any[]) => Call["lines"]} */
		const numbered = ([first, ...texts]) => {
			// Lines past the end of the file come as empty ones.
			while (texts.length && !texts[texts.length - 1]) texts.pop();
			return texts.map((text, i) => [first + i, text]);
		};
		const lines = [...numbered(answer.callerLines), ...numbered(answer.lines)];
		const warnings = answer.warnings.slice(1);
		if (answer.lines[0] && !lines.length)
			warnings.push("Its source file cannot be read from the folder where the viewer was started.");
		return { frames, lines, warnings };
	}

	/**
	 * @param {Lane} lane
	 * @param {number} id
	 * @param {AbortSignal} signal
	 * @returns {Promise<Facts>}
	 */
	async values(lane, id, signal) {
		const { values } = await ask("values", { thread: lane.key, id }, signal);
		return pairsOf(values.slice(1));
	}

	/**
	 * @param {Lane} lane
	 * @param {number} id
	 * @param {boolean} patient
	 * @param {AbortSignal} signal
	 * @returns {Promise<Explanation>}
	 */
	explain(lane, id, patient, signal) {
		return ask("explain", { thread: lane.key, id, patient: Number(patient) }, signal);
	}

	/**
	 * @param {Lane} lane
	 * @param {Stretch[]} near
	 * @param {AbortSignal} signal
	 * @returns {Promise<Note[]>}
	 */
	async marks(lane, near, signal) {
		const to = Math.max(...near.map((note) => note.end));
		return (await ask("marks", { thread: lane.key, from: near[0].start, to }, signal)).map(noteOf);
	}

	/**
	 * @param {Note} note
	 * @param {number} start
	 * @param {AbortSignal} signal
	 */
	async otherEnd({ kind, flow }, start, signal) {
		return this.placeOf(await ask("link", { order: kind === "out" ? "next" : "previous", flow, start }, signal));
	}

	/**
	 * @param {Stretch?} range
	 * @param {AbortSignal} signal
	 * @returns {Promise<Summary>}
	 */
	summary(range, signal) {
		return ask("summary", range ? { from: range.start, to: range.end } : {}, signal);
	}
}
