// What is said of a call or a mark: in the tip, and in the panel below the timeline.

const CALLERS_LISTED = 200;
const NOTES_LISTED = 100;
const ARROWS_MAX = 10;

// In the order of enum frame_flag.
/** @type {Record<string, string>} */
const FLAGS = {
	earlier: "it began before the window or an attach, or in a part of the trace that is missing",
	inherited: "it began in the parent process, before fork",
	unknown: "its enter was dropped, and its name with it",
	open: "the trace ends inside it",
	later: "the window ends inside it",
	unwound: "it was left by a jump, an exception or an outer span's exit",
	"exit-lost": "its exit was dropped, or is in a part of the trace that is missing",
	"clock-jump": "the clock jumped while it was open, so its time is unreliable",
	estimated: "its function was mostly recorded without times",
};
const CUTTING_FLAGS = ["earlier", "inherited", "unknown", "open", "later"];

// The shares of a span's time, which an export gives as values.
/** @type {Record<string, string>} */
const SHARES = {
	"rec.suspended_ns": "Suspended",
	"rec.suspended_ticks": "Suspended",
	"rec.cpu_ns": "On a core",
	"rec.sleeping_ns": "Sleeping",
	"rec.runnable_ns": "Runnable",
	"rec.unknown_ns": "Unknown",
	"rec.self": "Self",
};
const COUNTS = new Map([["rec.page_faults", "Page faults"], ["rec.major_faults", "Major faults"]]);

/**
 * @param {Lane} lane
 * @param {Span} span
 * @returns {Hit}
 */
function describeSpan(lane, span) {
	const { site, start, end, id, values } = callOf(span);
	const flags = spanValue(span, "rec.flags").split(" ").filter(Boolean);
	const isCut = flags.some((flag) => CUTTING_FLAGS.includes(flag));
	const isShare = (/** @type {string} */ key) => key.startsWith("rec.") && key in SHARES;
	/** @type {Facts} */
	const facts = [
		["Longest of", span.dense ? `${formatAmount(span.dense.count, "call")} here` : ""],
		["Duration", `${isCut ? "at least " : ""}${formatTime(end - start)}`],
		["Start", `${flags.includes("earlier") ? "before " : ""}${formatMoment(start, 1)}`],
		["ID", id ? `${lane.label}:${id}` : ""],
	];
	for (const [key, value] of values || []) {
		if (isShare(key)) facts.push([SHARES[key], `${formatTime(+value)}, ${formatShare(+value, end - start)}`]);
		else if (key !== "rec.flags") facts.push([COUNTS.get(key) || key, value]);
	}
	for (const flag of flags) facts.push([flag, FLAGS[flag] || flag]);
	facts.push(["Source", site.source], ["Called at", span.caller || ""]);
	return { span, name: site.name, start: span.start, end: span.end, facts };
}

/**
 * @param {string} figure
 * @param {...(Node|string)} rest
 */
function lineWith(figure, ...rest) {
	return element("div", "line", element("span", "figure", figure), ...rest);
}

/** @param {Explanation["causes"]} causes */
function causeLines(causes) {
	return causes.map(([extra, share, path, remarks]) =>
		lineWith(
			`+${formatTime(extra)}`,
			element("span", "dim", share),
			element("span", "", path, element("span", "dim", remarks))
		)
	);
}

/** @param {Explanation} explanation */
function explanationParts({ verdicts, from, to, typicalCalls, typical, threadsLeftOut, causes, handed }) {
	const where = from > DATA.from || to < DATA.to ? ` from ${formatRange(from, to)}` : "";
	const against = typicalCalls
		? `Against ${formatAmount(typicalCalls, "typical call")}${where}, ${formatTime(typical)} on average.`
		: `There is no typical call${where} to compare with, so all of its time counts as extra.`;
	const leftOut = threadsLeftOut ? ` ${formatAmount(threadsLeftOut, "other thread")} were not read.` : "";
	return [
		...verdicts.filter(Boolean).map((verdict) => element("p", "verdict", ...withCode(verdict))),
		element("p", "dim", against + leftOut),
		...(causes.length ? causeLines(causes) : [element("p", "", "No call path took longer.")]),
		...(handed.length ? [element("h4", "", "Meanwhile, in the work that it handed over")] : []),
		...causeLines(handed),
	];
}

class Chosen {
	/**
	 * @param {Source} source
	 * @param {Timeline} timeline
	 * @param {(place: Place) => void} goTo
	 */
	constructor(source, timeline, goTo) {
		this.source = source;
		this.timeline = timeline;
		this.goTo = goTo;
		this.asking = new AbortController();
	}

	/** @returns {Place?} */
	get place() {
		const { chosen } = this.timeline;
		return chosen && { lane: chosen.lane, start: chosen.span.start, id: chosen.span.id };
	}

	/**
	 * Forgets the last choice, and whatever is still being asked about it.
	 * @param {...HTMLElement} parts
	 */
	begin(...parts) {
		this.asking.abort();
		this.asking = new AbortController();
		Object.assign(this.timeline, { chosen: null, pin: null, arrows: [] });
		this.timeline.refresh();
		byId("selected").hidden = !parts.length;
		byId("selected").replaceChildren(...parts);
		return this.asking.signal;
	}

	/**
	 * @param {Lane?} lane
	 * @param {Hit?} hit
	 */
	async choose(lane, hit) {
		if (lane && hit && hit.span && hit.span.id) await this.showCall(lane, callOf(hit.span));
		else if (lane && hit && hit.notes) await this.showNotes(lane, hit.notes);
		else this.begin(...(hit ? [element("div", "", ...describe(hit))] : []));
	}

	/**
	 * @param {Lane} lane
	 * @param {Span} span
	 */
	async showCall(lane, span) {
		const [facts, origin, why] = ["call", "origin", "why"].map((name) => element("div", name));
		const signal = this.begin(facts, origin, why);
		const { source } = this;
		this.timeline.chosen = { lane, span };
		facts.append(...describe(describeSpan(lane, span)));
		const call = await source.call(lane, span.id, signal);
		if (!call) return;
		origin.append(...this.originOf(lane, call));
		if (!(source instanceof ServedSource)) return;
		const describeWhole = async () => {
			const values = await source.values(lane, span.id, signal);
			facts.replaceChildren(...describe(describeSpan(lane, { ...call.frames[0], values })));
		};
		const explained = this.explain(why, (patient) => source.explain(lane, span.id, patient, signal));
		await Promise.all([describeWhole(), explained]);
	}

	/**
	 * @param {Lane} lane
	 * @param {Call} call
	 */
	originOf(lane, { frames, lines, warnings }) {
		const callers = frames.slice(1).map(({ site, start, end, id }) => {
			const button = buttonOf("", () => this.goTo({ lane, start, id }));
			button.append(shrinkable(site.name));
			return lineWith(formatTime(end - start), button);
		});
		const further = frames[frames.length - 1].depth;
		const text = lines.map(([number, line]) => `${String(number).padStart(5)}  ${line}`).join("\n");
		return [
			...(text ? [element("h4", "", "Source"), element("pre", "", text)] : []),
			...warnings.map((warning) => element("p", "dim", warning)),
			element("h4", "", `Callers, in ${lane.kind} ${lane.label}${lane.name && ` (${lane.name})`}`),
			...(callers.length ? callers : [element("p", "dim", "None is recorded.")]),
			further ? element("p", "dim", `and ${formatCount(further)} more`) : "",
		];
	}

	/**
	 * @param {HTMLElement} part
	 * @param {(patient: boolean) => Promise<Explanation>} ask
	 */
	async explain(part, ask, patient = false) {
		const title = element("h4", "", "Where its extra time went");
		part.replaceChildren(title, element("p", "dim", "Working it out…"));
		const answer = await ask(patient);
		const insist = buttonOf("Explain it", () => attempt(this.explain(part, ask, true)), "");
		const caution = element("p", "dim", "It holds many events, so this takes a while.");
		if (answer.isLong) part.replaceChildren(title, caution, insist);
		else if (answer.obstacle) part.replaceChildren(title, element("p", "dim", answer.obstacle));
		else part.replaceChildren(title, ...explanationParts(answer));
	}

	/**
	 * Lists all the marks, so that any of those that overlap can be picked.
	 * @param {Lane} lane
	 * @param {Stretch[]} near
	 */
	async showNotes(lane, near) {
		const [list, details] = ["marks", "mark"].map((name) => element("div", name));
		const signal = this.begin(details, list);
		const notes = await this.source.marks(lane, near, signal);
		const pick = async (/** @type {Note} */ note) => {
			const place = { lane, start: note.start, id: 0 };
			Object.assign(this.timeline, { pin: place, arrows: [] });
			details.replaceChildren(...describe(describeNote(note)));
			this.timeline.refresh();
			if (note.kind === "out" || note.kind === "in") await this.showEnds(details, place, note, signal);
		};
		if (notes.length > 1) {
			const lines = notes.slice(0, NOTES_LISTED).map((note) => {
				const time = element("span", "dim", formatMoment(note.start, 1));
				return element("div", "line", time, buttonOf(note.name || note.category, () => attempt(pick(note))));
			});
			const more = notes.length > NOTES_LISTED ? "There are more: zoom in to list them." : "";
			list.append(element("h4", "", "Marks here"), ...lines, element("p", "dim", more));
		}
		const [first] = [...notes].sort((a, b) => +(a.kind === "note") - +(b.kind === "note") || b.rank - a.rank);
		if (first) await pick(first);
	}

	/**
	 * @param {HTMLElement} part
	 * @param {Place} place
	 * @param {Note} note
	 * @param {AbortSignal} signal
	 */
	async showEnds(part, place, note, signal) {
		const { timeline } = this;
		const isOut = note.kind === "out";
		for (let after = note.start, count = 0; count < (isOut ? ARROWS_MAX : 1); count++) {
			const end = await this.source.otherEnd(note, after, signal);
			if (timeline.pin !== place) return;
			if (!end && !count) part.append(element("p", "dim", "Its other end is not here."));
			if (!end) return;
			const { kind, label, name } = end.lane;
			const title = `${isOut ? "Taken up" : "Made"} in ${kind} ${label}${name && ` (${name})`}`;
			part.append(element("p", "", buttonOf(`${title} at ${formatMoment(end.start, 1)}`, () => this.goTo(end))));
			timeline.arrows.push(isOut ? { from: place, to: end } : { from: end, to: place });
			timeline.refresh();
			after = end.start + 1;
		}
	}
}
