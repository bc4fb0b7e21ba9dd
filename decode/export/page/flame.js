// The flame graph, roots on top and the costliest callee on the left.

/**
 * @typedef {object} FlameNode
 * @property {string} name
 * @property {FlameNode?} parent
 * @property {number} depth
 * @property {number} start its place among the root's total
 * @property {number} end
 * @property {number} filled where its next child goes
 * @property {number} self
 * @property {number} calls
 * @property {number} estimated 1 if its times are
 * @property {number} selfEstimated 1 if its self time is
 * @property {number} inherited spans that began in the parent process, which are no calls
 * @property {boolean} matches
 * @property {boolean} covered it, or a node above it, matches
 */

const INVERTED_NODES_MAX = 100000;

/**
 * The same time with each name's callers below it. What the flame graph has no boxes for is left out.
 * @param {Summary["flame"]} items
 * @returns {Summary["flame"]}
 */
function invert(items) {
	/** @type {Summary["flame"]} */
	const inverted = [items[0]];
	// For each new node, pairs of a node whose self time it has and the caller that comes next.
	const queue = [items.map((_, i) => [i, i]).slice(1)];
	for (let parent = 0; parent < queue.length && inverted.length < INVERTED_NODES_MAX; parent++) {
		/** @type {Map<string, {item: Summary["flame"][number], pairs: number[][]}>} */
		const groups = new Map();
		for (const [origin, at] of queue[parent]) {
			const [, , , self, calls, estimated, selfEstimated, inherited] = items[origin];
			const [name, caller] = items[at];
			const group = groups.get(name) || { item: [name, parent, 0, 0, 0, 0, 0, 0], pairs: [] };
			groups.set(name, group);
			group.item[2] += self;
			group.item[4] += calls;
			group.item[5] |= estimated | selfEstimated;
			if (origin === at) group.item[7] += inherited;
			if (caller) group.pairs.push([origin, caller]);
		}
		queue[parent] = [];
		for (const { item, pairs } of [...groups.values()].sort((a, b) => b.item[2] - a.item[2])) {
			if (!item[2]) continue;
			inverted.push(item);
			queue.push(pairs);
		}
	}
	return inverted;
}

class Flame {
	constructor() {
		/** @type {Summary["flame"]} */
		this.items = [["all", 0, 0, 0, 0, 0, 0, 0]];
		this.inverted = false;
		/** @type {FlameNode[]} */
		this.nodes = [];
		/** @type {FlameNode[][]} */
		this.depths = [];
		this.root = this.focus = this.add(this.items[0]);
		this.scale = new Scale();
		this.surface = new Surface(byId("flame"), (pen) => this.paint(pen));
		const { canvas } = this.surface;
		canvas.addEventListener("pointermove", (event) => {
			const node = this.nodeAt(event);
			canvas.style.cursor = node ? "pointer" : "";
			showTip(node && this.describeNode(node), event);
		});
		canvas.addEventListener("click", (event) => this.widen(this.nodeAt(event) || this.focus));
		byId("flame-all").addEventListener("click", () => this.widen(this.root));
	}

	/**
	 * @param {Summary["flame"]} items
	 * @param {boolean} inverted
	 */
	show(items, inverted) {
		/** @type {string[]} */
		const widened = [];
		for (let node = this.focus; node.parent && inverted === this.inverted; node = node.parent)
			widened.unshift(node.name);
		Object.assign(this, { items, inverted, nodes: [], depths: [] });
		for (const item of inverted ? invert(items) : items) this.add(item);
		for (const nodes of this.depths) nodes.sort((a, b) => a.start - b.start || a.end - b.end);
		let focus = (this.root = this.nodes[0]);
		for (const name of widened)
			focus = (this.depths[focus.depth + 1] || []).find((n) => n.parent === focus && n.name === name) || focus;
		byId("invert").setAttribute("aria-pressed", String(inverted));
		this.widen(focus);
		this.surface.setHeight(this.depths.length * ROW);
	}

	/**
	 * @param {Summary["flame"][number]} item
	 * @returns {FlameNode}
	 */
	add([name, parentIndex, total, self, calls, estimated, selfEstimated, inherited]) {
		const parent = this.nodes[parentIndex] || null;
		const start = parent ? parent.filled : 0;
		const depth = parent ? parent.depth + 1 : 0;
		const end = start + total;
		const figures = { self, calls, estimated, selfEstimated, inherited };
		const node = { name, parent, depth, start, end, filled: start, ...figures, matches: false, covered: false };
		if (parent) parent.filled = node.end;
		if (depth === this.depths.length) this.depths.push([]);
		this.depths[depth].push(node);
		this.nodes.push(node);
		return node;
	}

	/** @param {FlameNode} node */
	widen(node) {
		this.focus = node;
		this.scale.from = node.start;
		this.scale.to = Math.max(node.end, node.start + 1);
		this.refresh();
	}

	refresh() {
		const { root, focus } = this;
		let matched = 0;
		for (const node of this.nodes) {
			if (!node.parent) continue;
			node.matches = look.matches(node.name);
			node.covered = node.matches || node.parent.covered;
			if (node.matches && !node.parent.covered) matched += node.end - node.start;
		}
		const [name, time] = look.search ? ["Matches", matched] : [focus.name, focus.end - focus.start];
		byId("matches").textContent =
			look.search || focus !== root
				? `${name}: ${formatTime(time)}, ${formatShare(time, root.end)} of all`
				: `${formatTime(time)} in ${formatAmount(root.calls, "call")}`;
		this.surface.redraw();
	}

	/** @param {MouseEvent} event */
	nodeAt(event) {
		const { x, y } = this.surface.pointOf(event);
		const nodes = this.depths[Math.floor(y / ROW)] || [];
		const hits = look.search ? nodes.filter((node) => node.matches) : [];
		return itemNear(hits, this.scale, x) || itemNear(nodes, this.scale, x);
	}

	/**
	 * @param {FlameNode} node
	 * @returns {Description}
	 */
	describeNode(node) {
		const total = node.end - node.start;
		const share = formatShare(total, this.root.end);
		/** @type {Facts} */
		const facts = [
			[this.inverted ? "Self time" : "Total", `${formatTime(total)}, ${share} of all`],
			["Self", node.parent && !this.inverted ? formatTime(node.self) : ""],
			["Calls", formatCount(node.calls)],
			["Inherited", node.inherited ? `${formatCount(node.inherited)}, begun in the parent process` : ""],
			["Times", node.estimated ? "estimated" : node.selfEstimated ? "self-estimated" : ""],
		];
		return { name: node.name, facts };
	}

	/** @param {CanvasRenderingContext2D} pen */
	paint(pen) {
		const { scale, surface } = this;
		scale.width = surface.width;
		const last = Math.min(this.depths.length, Math.ceil(surface.bottom / ROW));
		for (let depth = Math.floor(surface.top / ROW); depth < last; depth++) {
			const nodes = this.depths[depth];
			// Matches come last, so that nothing covers a thin one.
			for (const node of look.search ? [...nodes].sort((a, b) => +a.matches - +b.matches) : nodes) {
				if (node.end <= scale.from || node.start >= scale.to) continue;
				const x = Math.max(scale.x(node.start), 0);
				const width = Math.min(scale.x(node.end), scale.width) - x;
				const found = Boolean(look.search) && node.matches;
				const dimmed = !found && (!node.matches || depth < this.focus.depth);
				const box = { x, y: depth * ROW, width: found ? Math.max(width, 1) : width };
				const label = node.inherited ? `${node.name} (${formatCount(node.inherited)} inherited)` : node.name;
				if (box.width > 0.1) drawBox(pen, box, node.parent ? look.colorOf(node.name) : "", label, dimmed);
			}
		}
	}
}
