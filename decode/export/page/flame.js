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
 * @property {boolean} matches
 * @property {boolean} covered it, or a node above it, matches
 */

class Flame {
	constructor() {
		/** @type {FlameNode[]} */
		this.nodes = [];
		/** @type {FlameNode[][]} */
		this.depths = [];
		for (const item of DATA.flame) this.add(item);
		for (const nodes of this.depths) nodes.sort((a, b) => a.start - b.start || a.end - b.end);
		this.root = this.focus = this.nodes[0];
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
		this.widen(this.root);
		this.surface.setHeight(this.depths.length * ROW);
	}

	/** @param {Data["flame"][number]} item */
	add([name, parentIndex, total, self, calls, estimated, selfEstimated]) {
		const parent = this.nodes[parentIndex] || null;
		const start = parent ? parent.filled : 0;
		const depth = parent ? parent.depth + 1 : 0;
		const end = start + total;
		const figures = { self, calls, estimated, selfEstimated };
		const node = { name, parent, depth, start, end, filled: start, ...figures, matches: false, covered: false };
		if (parent) parent.filled = node.end;
		if (depth === this.depths.length) this.depths.push([]);
		this.depths[depth].push(node);
		this.nodes.push(node);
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
		return itemNear(this.depths[Math.floor(y / ROW)] || [], this.scale, x);
	}

	/**
	 * @param {FlameNode} node
	 * @returns {Description}
	 */
	describeNode(node) {
		const total = node.end - node.start;
		/** @type {Facts} */
		const facts = [
			["Total", `${formatTime(total)}, ${formatShare(total, this.root.end)} of all`],
			["Self", node.parent ? formatTime(node.self) : ""],
			["Calls", formatCount(node.calls)],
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
			for (const node of this.depths[depth]) {
				if (node.end <= scale.from || node.start >= scale.to) continue;
				const x = Math.max(scale.x(node.start), 0);
				const width = Math.min(scale.x(node.end), scale.width) - x;
				const found = Boolean(look.search) && node.matches;
				const dimmed = !found && (!node.matches || depth < this.focus.depth);
				const box = { x, y: depth * ROW, width: found ? Math.max(width, 1) : width };
				if (box.width > 0.1) drawBox(pen, box, node.parent ? look.colorOf(node.name) : "", node.name, dimmed);
			}
		}
	}
}
