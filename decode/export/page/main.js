// The head of the page, and what joins the views: the search, the range, the address and the theme.

const THEME_KEY = "rectrace-theme";
const ADDRESS_DELAY_MS = 300;
const NEWS_MS = 4000;
// The figures of a running program are worked out anew for at most one part in this many of the time.
const SUMMARY_PART = 4;
const SUMMARY_REST_MS = 1000;

/** @param {string[]} more warnings */
function showOverview(more) {
	const began = `${new Date(DATA.began).toISOString().slice(0, 19).replace("T", " ")} UTC`;
	const remarks = [began, DATA.fate];
	if (DATA.logical) remarks.push("logical clock: times are ticks, and each thread has its own");
	if (DATA.windowed) remarks.push(`only ${formatMoment(DATA.from, 1)} to ${formatMoment(DATA.to, 1)} is shown`);
	if (DATA.filtered) remarks.push("only the calls that the export's flags selected are shown");
	document.title = `${DATA.command} · rectrace`;
	byId("command").textContent = byId("command").title = DATA.command;
	byId("subtitle").textContent = byId("subtitle").title = remarks.join(" · ");
	const figures = factItems([
		["Duration", formatTime(DATA.duration)],
		["Events", formatCount(DATA.events)],
		["Processes", DATA.processes > 1 ? formatCount(DATA.processes) : ""],
		["Threads", formatCount(DATA.threads)],
		["Tasks", DATA.tasks ? formatCount(DATA.tasks) : ""],
		["Probe cost", DATA.probeCost ? `${(DATA.probeCost / 1000).toPrecision(3)} ns` : ""],
		["Lost", formatCount(DATA.lost)],
	]);
	if (DATA.lost) figures[figures.length - 1].className = "bad";
	byId("figures").replaceChildren(...figures);
	const warnings = [...new Set([...DATA.warnings, ...more])];
	byId("warnings").hidden = !warnings.length;
	byId("warnings").replaceChildren(...warnings.map((warning) => element("li", "", ...withCode(warning))));
}

let newsTimer = 0;

/** @param {string} text for the timeline's bar */
function showNews(text, lasts = false) {
	byId("news").replaceChildren(...withCode(text));
	clearTimeout(newsTimer);
	if (!lasts) newsTimer = setTimeout(() => byId("news").replaceChildren(), NEWS_MS);
}

/**
 * Shows why the work failed, unless it was given up for something newer.
 * @param {Promise<unknown>} work
 */
function attempt(work) {
	work.catch((error) => error.name === "AbortError" || showNews(error.message, true));
}

// A served page has another port each time, and only a cookie is shared among ports.
function rememberedTheme() {
	try {
		const cookie = document.cookie.match(`${THEME_KEY}=(dark|light)`);
		return cookie ? cookie[1] : localStorage.getItem(THEME_KEY);
	} catch {
		return null; // the browser allows no storage
	}
}

/** @param {string} theme */
function rememberTheme(theme) {
	try {
		document.cookie = `${THEME_KEY}=${theme}; path=/; max-age=31536000; samesite=strict`;
		localStorage.setItem(THEME_KEY, theme);
	} catch {
		// Likewise.
	}
}

class Page {
	constructor() {
		const listener = { grew: () => this.update(), loaded: () => this.timeline.refresh() };
		/** @type {Source} */
		this.source = INITIAL.lanes ? new ServedSource(INITIAL, listener) : new ExportedSource(INITIAL);
		this.search = /** @type {HTMLInputElement} */ (byId("search"));
		/** @type {Timeline} */
		this.timeline = new Timeline(this.source, () => this.noteAddress());
		this.chosen = new Chosen(this.source, this.timeline, (place) => attempt(this.goTo(place)));
		this.flame = new Flame();
		this.report = new Report((name, bin) => attempt(this.goToRow(name, bin)));
		this.finding = new AbortController();
		this.summing = new AbortController();
		this.summaryDue = 0; // by performance.now(); Infinity while none is needed
		/** @type {string[]} */
		this.summaryWarnings = [];
		this.lastBar = "";
		this.addressTimer = 0;
		const select = this.source instanceof ServedSource ? this.select.bind(this) : null;
		this.controls = new Controls(this.timeline, (lane, hit) => this.choose(lane, hit), select);
		byId("select").hidden = !select;
	}

	start() {
		const { source } = this;
		if (source instanceof ExportedSource) for (const [name] of source.data.report) look.colorOf(name);
		this.listen();
		this.followTheme();
		this.update();
		this.applyAddress();
		if (source instanceof ServedSource) attempt(source.follow());
	}

	listen() {
		const { search, flame } = this;
		const { scale } = this.timeline;
		search.addEventListener("input", () => this.refresh());
		search.addEventListener("keydown", (event) => {
			if (event.key === "Enter") attempt(this.goToMatch(event.shiftKey ? "previous" : "next"));
		});
		byId("next").addEventListener("click", () => attempt(this.goToMatch("next")));
		byId("previous").addEventListener("click", () => attempt(this.goToMatch("previous")));
		byId("select").addEventListener("click", () => this.select({ start: scale.from, end: scale.to }));
		byId("invert").addEventListener("click", () => {
			flame.show(flame.items, !flame.inverted);
			this.writeAddress();
		});
		addEventListener("popstate", () => this.applyAddress());
		addEventListener("keydown", (event) => {
			if (event.key !== "/" || event.target === search) return;
			event.preventDefault();
			search.select();
		});
	}

	followTheme() {
		const { dataset } = document.documentElement;
		const prefersDark = matchMedia("(prefers-color-scheme: dark)");
		const setTheme = (theme = rememberedTheme() || (prefersDark.matches ? "dark" : "light")) => {
			dataset.theme = theme;
			look.theme = readTheme();
			for (const view of [this.timeline, this.flame, this.report]) view.refresh();
		};
		byId("theme").addEventListener("click", () => {
			const theme = dataset.theme === "dark" ? "light" : "dark";
			rememberTheme(theme);
			setTheme(theme);
		});
		prefersDark.addEventListener("change", () => setTheme());
		setTheme();
	}

	// Takes in what the source has now.
	update() {
		const { source } = this;
		showOverview(this.summaryWarnings);
		this.timeline.update();
		if (!(source instanceof ServedSource)) return;
		if (!source.isComplete) showNews(`Indexing: ${source.run.indexed}%`, true);
		else if (/^Indexing/.test(byId("news").textContent || "")) showNews("");
		if (source.isComplete && !this.timeline.range && (performance.now() >= this.summaryDue || !source.run.live))
			attempt(this.sumUp(this.summaryDue > 0));
	}

	refresh() {
		look.search = this.search.value.trim().toLowerCase();
		this.source.search();
		for (const view of [this.timeline, this.flame, this.report]) view.refresh();
		this.noteAddress();
	}

	/** @param {boolean} quietly what is shown is not much out of date */
	async sumUp(quietly) {
		const { range } = this.timeline;
		const began = performance.now();
		/** @param {boolean} isDue */
		const showScope = (isDue) => {
			const scope = range ? `Only ${formatRange(range.start, range.end)}` : "";
			for (const id of ["flame", "table", "latency", "matches", "rows"])
				byId(id).classList.toggle("stale", isDue);
			for (const place of document.querySelectorAll(".scope")) {
				const all = range ? buttonOf("Whole run", () => this.select(null), "") : "";
				place.replaceChildren(isDue ? "Adding up the calls…" : scope, all);
			}
		};
		this.summing.abort();
		this.summing = new AbortController();
		this.summaryDue = Infinity;
		if (!quietly) showScope(true);
		const { report, flame, warnings } = await this.source.summary(range, this.summing.signal);
		this.summaryDue = began + Math.max(SUMMARY_PART * (performance.now() - began), SUMMARY_REST_MS);
		showScope(false);
		this.flame.show(flame, this.flame.inverted);
		this.report.show(report);
		showOverview((this.summaryWarnings = warnings));
	}

	/** @param {Stretch?} range */
	select(range) {
		this.timeline.range = range && { start: Math.floor(range.start), end: Math.max(Math.ceil(range.end), 1) };
		this.timeline.refresh();
		attempt(this.sumUp(false));
		this.noteAddress();
	}

	/**
	 * @param {Lane?} lane
	 * @param {Hit?} hit
	 */
	choose(lane, hit) {
		attempt(this.chosen.choose(lane, hit));
		this.noteAddress();
	}

	freshSignal() {
		this.finding.abort();
		this.finding = new AbortController();
		return this.finding.signal;
	}

	/** @param {Place} place */
	async goTo({ lane, start, id }, zooms = true) {
		const { timeline, chosen } = this;
		const call = id ? await this.source.call(lane, id, this.freshSignal()) : null;
		if (id && !call) return;
		if (zooms) this.writeAddress();
		const span = call && call.frames[0];
		const length = span ? span.end - span.start : 0;
		const shown = span ? Math.max(Math.ceil(length * 1.5), SHORTEST_VIEW) : timeline.scale.length;
		if (zooms) timeline.show(Math.round((span ? span.start : start) - (shown - length) / 2), shown);
		attempt(span ? chosen.showCall(lane, span) : chosen.showNotes(lane, [{ start, end: start }]));
		timeline.reveal(lane, span ? span.depth : -1);
		if (zooms) this.writeAddress();
	}

	/**
	 * Goes on from the other end if there is no more.
	 * @param {Quest} quest
	 * @param {string} failure
	 */
	async pursue(quest, failure) {
		const signal = this.freshSignal();
		showNews("Searching…", true);
		const ahead = await this.source.find(quest, signal);
		const place = ahead || (quest.after && (await this.source.find({ ...quest, after: null }, signal)));
		const isPartial = this.source.lanes.some((lane) => lane.leftOut.length);
		if (!place) showNews(`${failure}${isPartial ? " among the calls that this page holds" : ""}`);
		else showNews(ahead ? "" : `Went on from the ${quest.order === "next" ? "start" : "end"}`);
		if (place) await this.goTo(place);
	}

	/** @param {"next"|"previous"} order */
	async goToMatch(order) {
		const { scale, showsAll } = this.timeline;
		const [lane] = this.source.lanes;
		const edge = showsAll || !lane ? null : { lane, start: order === "next" ? scale.from : scale.to, id: 0 };
		const after = this.chosen.place || edge;
		if (look.search) await this.pursue({ order, after, search: look.search }, "No match");
		else this.search.focus();
	}

	/**
	 * @param {string} name
	 * @param {number} [bin]
	 */
	async goToRow(name, bin) {
		const again = bin !== undefined && this.lastBar === `${bin} ${name}`;
		const after = again ? this.chosen.place : null;
		this.lastBar = `${bin} ${name}`;
		const { range } = this.timeline;
		await this.pursue({ order: again ? "next" : "longest", after, name, bin, range }, "No such call");
	}

	get address() {
		const { scale, range, showsAll } = this.timeline;
		const { place } = this.chosen;
		const parts = {
			view: showsAll ? "" : `${Math.round(scale.from)}-${Math.round(scale.to)}`,
			range: range ? `${range.start}-${range.end}` : "",
			call: place ? `${place.lane.key}-${place.id}` : "",
			search: this.search.value,
			inverted: this.flame.inverted ? "1" : "",
		};
		return String(new URLSearchParams(Object.entries(parts).filter(([, value]) => value)));
	}

	// Once the view has come to rest, it is a step that Back can return to.
	noteAddress() {
		clearTimeout(this.addressTimer);
		this.addressTimer = setTimeout(() => this.writeAddress(), ADDRESS_DELAY_MS);
	}

	writeAddress() {
		const { address } = this;
		clearTimeout(this.addressTimer);
		if (address === location.hash.slice(1)) return;
		// A view that slides along with a running program takes no steps.
		const slides = INITIAL.live && this.timeline.scale.to >= this.timeline.whole.to;
		history[slides ? "replaceState" : "pushState"](null, "", `#${address}`);
	}

	applyAddress() {
		const { timeline, flame, source } = this;
		const parts = new URLSearchParams(location.hash.slice(1));
		const [view, range] = ["view", "range"].map((key) => {
			const [, start, end] = (/^(\d{1,15})-(\d{1,15})$/.exec(parts.get(key) || "") || []).map(Number);
			return start < end ? { start, end } : null;
		});
		const [, key, id] = /^(.+)-(\d{1,15})$/.exec(parts.get("call") || "") || [];
		const lane = source.lanes.find((other) => other.key === key);
		const { place } = this.chosen;
		if (view) timeline.show(view.start, view.end - view.start);
		else timeline.showAll();
		flame.show(flame.items, parts.has("inverted"));
		if (source instanceof ExportedSource) attempt(this.sumUp(true));
		else if (JSON.stringify(range) !== JSON.stringify(timeline.range)) this.select(range);
		const isChosen = place && place.lane === lane && place.id === +id;
		if (!lane) this.chosen.begin();
		else if (!isChosen) attempt(this.goTo({ lane, start: 0, id: +id }, false));
		this.search.value = parts.get("search") || "";
		this.refresh();
		clearTimeout(this.addressTimer);
	}
}

const page = new Page();
page.start();
