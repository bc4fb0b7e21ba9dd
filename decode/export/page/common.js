// Numbers, colours and elements. The page's scripts are joined into one, and share a scope.
// Text from the trace reaches the document only as text nodes, never as markup.
"use strict";

/** @typedef {[string, string][]} Facts */
/** @typedef {{name: string, facts: Facts}} Description */

/** @param {string} id */
function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node|string)} children
 */
function element(tag, className, ...children) {
	const made = document.createElement(tag);
	if (className) made.className = className;
	made.append(...children);
	return made;
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
function clamp(value, low, high) {
	return Math.max(low, Math.min(value, high));
}

/**
 * The first index from `low` on at which `reached` holds, given that it then goes on holding.
 * @param {number} low
 * @param {number} high
 * @param {(index: number) => boolean} reached
 */
function bisect(low, high, reached) {
	while (low < high) {
		const middle = (low + high) >>> 1;
		if (reached(middle)) high = middle;
		else low = middle + 1;
	}
	return low;
}

/** @param {number} count */
function formatCount(count) {
	return count.toLocaleString("en-US");
}

/**
 * @param {number} count
 * @param {string} noun
 */
function formatAmount(count, noun) {
	return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
	const percent = whole ? (100 * part) / whole : 0;
	return percent && percent < 0.1 ? "<0.1%" : `${Number(percent.toFixed(1))}%`;
}

/**
 * @param {number} time
 * @returns {[number, string]}
 */
function unitOf(time) {
	if (time >= 999.5e6) return [1e9, "s"];
	if (time >= 999.5e3) return [1e6, "ms"];
	return time >= 999.5 ? [1e3, "µs"] : [1, "ns"];
}

/**
 * A duration, to three digits.
 * @param {number} time
 */
function formatTime(time) {
	if (DATA.logical) return formatAmount(Math.round(time), "tick");
	const [size, unit] = unitOf(time);
	const value = time / size;
	return `${size === 1 || value >= 99.95 ? formatCount(Math.round(value)) : value.toPrecision(3)} ${unit}`;
}

/**
 * A moment, with the digits that tell it from one `step` away.
 * @param {number} time
 * @param {number} step
 * @param {number} [scale] a time that chooses the unit
 */
function formatMoment(time, step, scale = time) {
	if (DATA.logical) return formatCount(Math.round(time));
	const [size, unit] = unitOf(scale);
	const digits = clamp(Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9), 0, 9);
	return `${(time / size).toFixed(digits)} ${unit}`;
}

/** @param {string} name */
function themeValue(name) {
	return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

// What a canvas needs of the style sheet.
function readTheme() {
	return {
		card: themeValue("card"),
		band: themeValue("band"),
		line: themeValue("line"),
		grid: themeValue("grid"),
		text: themeValue("text"),
		dim: themeValue("dim"),
		accent: themeValue("accent"),
		mark: themeValue("mark"),
		warning: themeValue("warning"),
		error: themeValue("error"),
		muted: themeValue("muted"),
		onSpan: themeValue("on-span"),
		spans: themeValue("spans").split(/\s+/),
		font: `11px ${themeValue("sans")}`,
	};
}

// What all three views show alike.
const look = {
	theme: readTheme(),
	search: "", // in lower case
	/** @type {Map<string, number>} */
	hues: new Map(),

	/** @param {string} name */
	matches(name) {
		const lower = name.toLowerCase();
		// A name from a terminal may lack its middle, and then end with a tag.
		const parts = this.search.split("...");
		if (parts.length > 1) parts.push(String(parts.pop()).replace(/ #[0-9a-f]{3,}$/, ""));
		let from = 0;
		return parts.every((part) => {
			const at = lower.indexOf(part, from);
			from = at + part.length;
			return at >= 0;
		});
	},

	/**
	 * Names take the colours in turn, so the costliest, which come first, all differ.
	 * @param {string} name
	 */
	colorOf(name) {
		const hue = this.hues.get(name) || this.hues.size + 1;
		this.hues.set(name, hue);
		return this.theme.spans[(hue - 1) % this.theme.spans.length];
	},
};

/**
 * @param {string} label
 * @param {() => void} action
 * @param {string} [className]
 */
function buttonOf(label, action, className = "link") {
	const button = element("button", className, label);
	button.addEventListener("click", action);
	return button;
}

/**
 * A text that loses its middle if there is no room, since the end of a name tells the most.
 * @param {string} text
 */
function shrinkable(text) {
	const letters = [...text];
	const cut = letters.length > 24 ? letters.length - 18 : letters.length;
	const [head, tail] = [letters.slice(0, cut), letters.slice(cut)].map((part) => part.join(""));
	const made = element("span", "shrinkable", element("span", "", head), element("span", "", tail));
	made.title = text;
	return made;
}

/** @param {string} sentence in which `code` stands between backquotes */
function withCode(sentence) {
	return sentence.split(/`([^`]+)`/).map((part, i) => (i % 2 ? element("code", "", part) : part));
}

/**
 * @param {number} from
 * @param {number} to
 */
function formatRange(from, to) {
	return [from, to].map((time) => formatMoment(time, (to - from) / 100, to)).join(" to ");
}

/** @param {Facts} facts */
function factItems(facts) {
	return facts
		.filter(([, value]) => value !== "")
		.map(([key, value]) => element("div", "", element("dt", "", key), element("dd", "", value)));
}

/** @param {Description} description */
function describe({ name, facts }) {
	return [element("div", "name", name), element("dl", "facts", ...factItems(facts))];
}

/**
 * @param {Description?} description
 * @param {MouseEvent} pointer
 */
function showTip(description, pointer) {
	const tip = byId("tip");
	const gap = 14;
	tip.hidden = !description;
	if (!description) return;
	tip.replaceChildren(...describe(description));
	tip.style.left = tip.style.top = "0";
	const below = pointer.clientY + gap + tip.offsetHeight < innerHeight;
	const top = below ? pointer.clientY + gap : pointer.clientY - gap - tip.offsetHeight;
	tip.style.left = `${clamp(pointer.clientX + gap, 0, innerWidth - tip.offsetWidth - 2 * gap)}px`;
	tip.style.top = `${Math.max(top, 0)}px`;
}
