// The source of an exported page: the data that html.c has written into it.

/**
 * @typedef {object} Export
 * @property {(number|any[])[]} timeline
 *	Thread by thread: site, id and time begin a span, -1 - time ends one, and an array is as
 *	its first word says.
 * @property {any[][]} leftOut see left_out.h
 * @property {string[]} paths of the traces, as words for a shell
 * @property {string[]} flags that selected, likewise
 */

const NOT_WHOLE = /earlier|unknown|open|later|exit-lost|clock-jump/; // see FRAME_NOT_WHOLE

/**
 * Whether nothing begins or ends in the lane within the page's window.
 * @param {Lane} lane
 */
function isStill({ depths, notes, leftOut }) {
	const lasts = (/** @type {Stretch} */ item) => item.start <= DATA.from && item.end >= DATA.to;
	return !leftOut.length && notes.every(lasts) && depths.every((spans) => spans.every(lasts));
}

/** @param {Span} span */
function hasMatchingValue({ values }) {
	return Boolean(values && values.some(([key, value]) => !key.startsWith("rec.") && look.matches(`${key}=${value}`)));
}

/**
 * @param {Span} span
 * @param {Quest} quest
 */
function isInRow(span, { name, bin }) {
	if (span.site.name !== name || NOT_WHOLE.test(spanValue(span, "rec.flags"))) return false;
	return bin === undefined || binOf(span.end - span.start) === bin;
}

/**
 * As page_bin().
 * @param {number} duration
 */
function binOf(duration) {
	const width = 2 ** Math.max(Math.floor(Math.log2(duration || 1)) - 6, 0);
	const middle = Math.floor(duration / width) * width + Math.floor(width / 2);
	return Math.floor(Math.log2(middle || 1) * BINS_AN_OCTAVE);
}

class ExportedSource {
	/** @param {Export & Summary} data */
	constructor(data) {
		this.data = data;
		this.isComplete = true;
		/** @type {Lane[]} */
		this.lanes = [];
		/** @type {Map<number, Process>} by place in the run */
		this.places = new Map();
		this.place = 0;
		/** @type {Map<number, Site>} */
		this.sites = new Map();
		/** @type {Span[]} */
		this.open = [];

		const items = data.timeline;
		for (let at = 0; at < items.length; at++) {
			const item = items[at];
			if (typeof item !== "number") this.take(item);
			else if (item < 0) /** @type {Span} */ (this.open.pop()).end = -1 - item;
			else this.begin(item, Number(items[++at]), Number(items[++at]));
		}
		for (const item of data.leftOut) this.takeLeftOut(item);
		this.processes = [...this.places.values()];
		for (const process of this.processes)
			for (const counter of process.counters.values()) counter.samples.sort((a, b) => a.time - b.time);
		for (const lane of this.lanes) {
			// A switch of the scheduler is told after it happened.
			lane.notes.sort((a, b) => a.start - b.start);
			Object.assign(lane, { depth: lane.depths.length, hasNotes: lane.notes.length > 0 });
		}
		this.lanes = [...this.lanes.filter((lane) => !isStill(lane)), ...this.lanes.filter(isStill)];
	}

	get lane() {
		return this.lanes[this.lanes.length - 1];
	}

	/**
	 * @param {number} number of its site
	 * @param {number} id
	 * @param {number} start
	 */
	begin(number, id, start) {
		const site = /** @type {Site} */ (this.sites.get(number));
		const span = { site, id, depth: this.open.length, start, end: start, values: null };
		const depths = this.lane.depths;
		if (depths.length === span.depth) depths.push([]);
		depths[span.depth].push(span);
		this.open.push(span);
	}

	/**
	 * @param {number} place of its process
	 * @param {string[]} title
	 */
	addLane(place, title) {
		const process = this.places.get(place) || { name: "a process", fate: "left out", counters: new Map() };
		this.lanes.push(laneOf(`${place}.${title[1].split(":").pop()}`, process, title));
		return this.lane;
	}

	/** @param {any[]} item */
	take(item) {
		const [kind, ...fields] = item;
		if (kind === "process") {
			this.places.set((this.place = fields[2]), { name: fields[0], fate: fields[1], counters: new Map() });
		} else if (kind === "thread" || kind === "task") {
			this.addLane(this.place, item);
		} else if (kind === "site") {
			this.sites.set(fields[0], { name: fields[1], source: fields[2] });
		} else if (kind === "values") {
			this.open[this.open.length - 1].values = pairsOf(fields);
		} else if (kind === "count") {
			const { name, start, values } = noteOf(item);
			const sample = sampleOf(start, values[0][1]);
			counterWith(this.lane.process, name, [sample]).samples.push(sample);
		} else if (kind) {
			this.lane.notes.push(noteOf(item));
		}
	}

	/** @param {any[]} item */
	takeLeftOut([place, kind, label, name, ...flat]) {
		const lane =
			this.lanes.find((other) => other.label === label && other.key.startsWith(`${place}.`)) ||
			this.addLane(place, [kind, label, name]);
		for (let i = 0; i < flat.length; i += 3)
			lane.leftOut.push({ start: flat[i], end: flat[i] + flat[i + 1], count: flat[i + 2] });
	}

	/**
	 * Says whether calls are left out of the time in view, and how to see them.
	 * @param {Sight} sight
	 */
	lookAt({ scale, showsAll }) {
		const stretches = this.lanes.flatMap((lane) => itemsIn(lane.leftOut, scale));
		const count = stretches.reduce((sum, stretch) => sum + stretch.count, 0);
		const isExact = stretches.every(({ start, end }) => start >= scale.from && end <= scale.to);
		const [paths, flags] = [this.data.paths, this.data.flags].map((words) => words.join(" "));
		const unit = DATA.logical ? "" : "ns";
		const [from, to] = [Math.floor(scale.from) + unit, Math.ceil(scale.to) + unit];
		const command = element("code", "", `rectrace export${paths}${flags} --from ${from} --to ${to} -o range.html`);
		const parts = [
			`${isExact ? "" : "Up to "}${formatAmount(count, "call")} left out where it is hatched. `,
			// An export of the whole range would be this page again.
			...(showsAll ? ["Zoom in for the command that exports a range"] : ["For this range: ", command]),
			". For every call: ",
			element("code", "", `rectrace view${paths}`),
		];
		const said = element("p", "", ...parts);
		byId("partial").hidden = !count;
		// Replacing it would drop what the user has marked to copy.
		if (byId("partial").textContent !== said.textContent) byId("partial").replaceChildren(...said.childNodes);
	}

	search() {
		const named = new Set([...this.sites.values()].filter((site) => look.matches(site.name)));
		for (const lane of this.lanes) {
			const prefix = `${lane.label}:`;
			const id = look.search.startsWith(prefix) ? Number(look.search.slice(prefix.length)) : NaN;
			/** @type {(span: Span) => boolean} */
			const matches = (span) => named.has(span.site) || span.id === id || hasMatchingValue(span);
			lane.hits = look.search ? lane.depths.map((spans) => spans.filter(matches)) : [];
		}
	}

	/**
	 * @param {Quest} quest
	 * @returns {Promise<Place?>}
	 */
	async find(quest) {
		const { order, after, search } = quest;
		const sign = order === "previous" ? -1 : 1;
		/** @type {(a: Place, b: Place) => number} */
		const compare = (a, b) =>
			sign * (a.start - b.start || this.lanes.indexOf(a.lane) - this.lanes.indexOf(b.lane) || a.id - b.id);
		/** @type {Place?} */
		let best = null;
		let longest = -1;
		for (const lane of this.lanes) {
			for (const span of (search ? lane.hits : lane.depths).flat()) {
				if (!span.id || (!search && !isInRow(span, quest))) continue;
				const place = { lane, start: span.start, id: span.id };
				const isBetter =
					order === "longest"
						? span.end - span.start > longest
						: (!after || compare(place, after) > 0) && (!best || compare(place, best) < 0);
				if (isBetter) [best, longest] = [place, span.end - span.start];
			}
		}
		return best;
	}

	/**
	 * @param {Lane} lane
	 * @param {number} id
	 * @returns {Promise<Call?>}
	 */
	async call(lane, id) {
		/** @type {Span[]} */
		const frames = [];
		// Ids rise with time, so at each depth the last span that is not after the call holds it.
		for (const spans of lane.depths) {
			const span = spans[bisect(0, spans.length, (i) => spans[i].id > id) - 1];
			if (!span) break;
			frames.push(span);
			if (span.id === id) return { frames: frames.slice(-CALLERS_LISTED - 1).reverse(), lines: [], warnings: [] };
		}
		return null;
	}

	/**
	 * @param {Lane} lane
	 * @param {Stretch[]} near
	 */
	async marks(lane, near) {
		return near.length === 1 ? notesIn(lane.notes, near[0].start, near[0].start) : /** @type {Note[]} */ (near);
	}

	/**
	 * @param {Note} note
	 * @param {number} after
	 * @returns {Promise<Place?>}
	 */
	async otherEnd({ kind, flow }, after) {
		const ends = this.lanes.flatMap((lane) =>
			lane.notes
				.filter((note) => note.flow === flow && note.kind === (kind === "out" ? "in" : "out"))
				.map(({ start }) => ({ lane, start, id: 0 }))
		);
		return ends.filter(({ start }) => kind === "in" || start >= after).sort((a, b) => a.start - b.start)[0] || null;
	}

	/** @returns {Promise<Summary>} */
	async summary() {
		return this.data;
	}
}
