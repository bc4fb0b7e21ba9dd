// The head of the page, and what joins the three views: the search and the theme.

function showOverview() {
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
		["Lost", formatCount(DATA.lost)],
	]);
	if (DATA.lost) figures[figures.length - 1].className = "bad";
	byId("figures").append(...figures);
	byId("warnings").hidden = !DATA.warnings.length;
	for (const warning of DATA.warnings) {
		const parts = warning.split(/`([^`]+)`/).map((part, i) => (i % 2 ? element("code", "", part) : part));
		byId("warnings").append(element("li", "", ...parts));
	}
}

function main() {
	const root = document.documentElement;
	const search = /** @type {HTMLInputElement} */ (byId("search"));
	const prefersDark = matchMedia("(prefers-color-scheme: dark)");

	showOverview();
	for (const [name] of DATA.report) look.colorOf(name);
	const views = [new Timeline(new Model(DATA.timeline)), new Flame(), new Report()];

	function refresh() {
		look.theme = readTheme();
		look.search = search.value.trim().toLowerCase();
		for (const view of views) view.refresh();
	}

	/** @param {boolean} dark */
	function setTheme(dark) {
		root.dataset.theme = dark ? "dark" : "light";
		refresh();
	}

	search.addEventListener("input", refresh);
	byId("theme").addEventListener("click", () => setTheme(root.dataset.theme !== "dark"));
	prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
	addEventListener("keydown", (event) => {
		if (event.key !== "/" || event.target === search) return;
		event.preventDefault();
		search.select();
	});
	setTheme(prefersDark.matches);
}

main();
