// The timeline: its axis, its bands, and zooming.

const SHORTEST_VIEW = 10; // nanoseconds or ticks

class Timeline {
	/**
	 * @param {Source} source
	 * @param {() => void} moved is called when the time in view has changed
	 */
	constructor(source, moved) {
		this.source = source;
		this.moved = moved;
		this.scale = new Scale();
		this.axis = /** @type {HTMLCanvasElement} */ (byId("axis"));
		this.surface = new Surface(byId("timeline"), (pen) => this.paint(pen));
		this.whole = { from: 0, to: 1 };
		/** @type {Map<Lane, LaneBand>} */
		this.laneBands = new Map();
		/** @type {(LaneBand|CounterBand)[]} */
		this.bands = [];
		/** @type {{lane: Lane, span: Span}?} */
		this.chosen = null;
		/** @type {{from: Place, to: Place}[]} */
		this.arrows = [];
		/** @type {Place?} the mark that is chosen */
		this.pin = null;
		/** @type {Stretch?} being dragged over */
		this.brush = null;
		/** @type {Stretch?} that the flame graph and the report are about */
		this.range = null;
	}

	get showsAll() {
		return this.scale.length >= (this.whole.to - this.whole.from) * (1 - 1e-9);
	}

	// Takes in what the source has now. A view that reaches the end of a growing run keeps up with it.
	update() {
		const { source, scale, showsAll } = this;
		const atEnd = scale.to >= this.whole.to;
		const counters = source.processes.flatMap((process) => [...process.counters.values()]);
		this.laneBands = new Map(source.lanes.map((lane) => [lane, this.laneBands.get(lane) || new LaneBand(lane)]));
		this.bands = [
			...counters.map((counter) => new CounterBand(counter)),
			...[...this.laneBands.values()].filter(({ lane }) => lane.depth || lane.hasNotes || lane.leftOut.length),
		];
		this.whole = { from: DATA.from, to: Math.max(DATA.to, DATA.from + 1) };
		if (showsAll) Object.assign(scale, this.whole);
		this.layOut();
		this.show(atEnd ? Infinity : scale.from, scale.length);
	}

	layOut() {
		const { box } = this.surface;
		const scrolled = box.scrollTop;
		let top = 0;
		for (const band of this.bands) {
			band.top = top;
			top += band.height;
		}
		this.surface.setHeight(Math.max(top, 2 * ROW));
		box.scrollTop = scrolled;
	}

	refresh() {
		this.surface.redraw();
	}

	/**
	 * Brings a row of a lane into view, and the timeline with it.
	 * @param {Lane} lane
	 * @param {number} depth -1 for its marks
	 */
	reveal(lane, depth) {
		const { surface } = this;
		const band = this.laneBands.get(lane);
		if (!band) return;
		if (depth >= FOLDED_DEPTH - 1) band.folded = false;
		this.layOut();
		const y = band.spansTop + depth * ROW;
		const height = surface.bottom - surface.top;
		if (y < surface.top + ROW || y + 3 * ROW > surface.bottom)
			surface.box.scrollTop = Math.max(band.top, y - height / 2);
		const headerEnd = /** @type {HTMLElement} */ (document.querySelector("header")).getBoundingClientRect().bottom;
		scrollBy(0, byId("timeline-part").getBoundingClientRect().top - Math.max(headerEnd, 0) - 16);
	}

	/**
	 * @param {number} from
	 * @param {number} length
	 */
	show(from, length) {
		const { scale, whole } = this;
		length = Math.min(Math.max(length, SHORTEST_VIEW), whole.to - whole.from);
		scale.from = clamp(from, whole.from, whole.to - length);
		scale.to = scale.from + length;
		byId("range").textContent = `${formatRange(scale.from, scale.to)} (${formatTime(length)})`;
		this.surface.redraw();
		// The answer can be on its way while the frame is awaited.
		this.source.lookAt(this.sight);
		this.moved();
	}

	showAll() {
		this.show(this.whole.from, Infinity);
	}

	/**
	 * @param {number} factor by which the length grows
	 * @param {number} [share] how far across the width the moment is that stays in place
	 */
	zoom(factor, share = 0.5) {
		const { from, length } = this.scale;
		const next = Math.max(length * factor, SHORTEST_VIEW);
		this.show(from + (length - next) * share, next);
	}

	/** @param {number} share of the width */
	pan(share) {
		this.show(this.scale.from + share * this.scale.length, this.scale.length);
	}

	/** @param {number} y */
	bandIndexAt(y) {
		return Math.max(bisect(0, this.bands.length, (i) => this.bands[i].top > y) - 1, 0);
	}

	/** @param {MouseEvent} event */
	hitOf(event) {
		const { x, y } = this.surface.pointOf(event);
		const band = this.bands[this.bandIndexAt(y)];
		return band ? band.hit(this.scale, x, y) : null;
	}

	get bandsInView() {
		return this.bands.slice(this.bandIndexAt(this.surface.top), this.bandIndexAt(this.surface.bottom) + 1);
	}

	get sight() {
		this.scale.width = this.surface.width;
		/** @type {Sight} */
		const sight = { scale: this.scale, showsAll: this.showsAll, rows: new Map(), counters: [] };
		for (const band of this.bandsInView) {
			if (band instanceof LaneBand) sight.rows.set(band.lane, band.rowsIn(this.surface));
			else sight.counters.push(band.counter);
		}
		return sight;
	}

	// Round times, far enough apart for their labels.
	ticks() {
		const { from, to, length, width } = this.scale;
		const room = 50 + 7 * formatMoment(to, length / 10).length;
		const least = Math.max((length * room) / Math.max(width, 1), 1);
		const power = 10 ** Math.floor(Math.log10(least));
		const step = power * ([1, 2, 5].find((multiple) => multiple * power >= least) || 10);
		const first = Math.ceil(from / step);
		const count = Math.max(Math.floor(to / step) - first + 1, 0);
		return { step, times: Array.from({ length: count }, (_, i) => (first + i) * step) };
	}

	/** @param {CanvasRenderingContext2D} pen */
	paint(pen) {
		const { scale, surface, bands } = this;
		scale.width = surface.width;
		const { step, times } = this.ticks();
		const axisPen = freshPen(this.axis);
		for (const time of times) {
			const x = Math.round(scale.x(time));
			const label = formatMoment(time, step, scale.to);
			axisPen.fillStyle = look.theme.line;
			axisPen.fillRect(x, 8, 1, this.axis.clientHeight);
			axisPen.fillStyle = look.theme.dim;
			if (x + 6 + axisPen.measureText(label).width < scale.width) axisPen.fillText(label, x + 6, 14);
			pen.fillStyle = look.theme.grid;
			pen.fillRect(x, surface.top, 1, surface.bottom - surface.top);
		}
		for (const band of this.bandsInView) band.draw(pen, scale, surface);
		this.source.lookAt(this.sight);
		pen.fillStyle = look.theme.dim;
		if (!bands.length && this.source.isComplete) pen.fillText("There are no spans to show.", 16, ROW);
		this.paintChoice(pen);
		pen.fillStyle = axisPen.fillStyle = look.theme.accent;
		for (const stretch of [this.range, this.brush]) {
			if (!stretch || stretch.end < scale.from || stretch.start > scale.to) continue;
			const { x, width } = scale.extent(stretch);
			pen.globalAlpha = 0.14;
			pen.fillRect(x, surface.top, width, surface.bottom - surface.top);
			axisPen.fillRect(x, this.axis.clientHeight - 3, width, 3);
		}
	}

	/** @param {CanvasRenderingContext2D} pen */
	paintChoice(pen) {
		pen.strokeStyle = pen.fillStyle = look.theme.text;
		pen.lineWidth = 1.5;
		for (const { from, to } of this.arrows) this.paintArrow(pen, this.pointOf(from), this.pointOf(to));
		if (this.pin) {
			const { x, y } = this.pointOf(this.pin);
			pen.strokeRect(x - 6, y - 6, 12, 12);
		}
		const band = this.chosen && this.laneBands.get(this.chosen.lane);
		if (!this.chosen || !band || this.chosen.span.depth >= band.rows) return;
		const { x, width } = this.scale.extent(this.chosen.span);
		if (this.chosen.span.end >= this.scale.from)
			pen.strokeRect(x, band.spansTop + this.chosen.span.depth * ROW, Math.max(width - 1, 1), ROW - 1);
	}

	/** @param {Place} mark */
	pointOf({ lane, start }) {
		const band = this.laneBands.get(lane);
		return { x: clamp(this.scale.x(start), -1e4, 1e4), y: band ? band.notesMiddle : 0 };
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {{x: number, y: number}} from
	 * @param {{x: number, y: number}} to
	 */
	paintArrow(pen, from, to) {
		pen.beginPath();
		pen.moveTo(from.x, from.y);
		pen.bezierCurveTo(from.x + 40, from.y, to.x - 40, to.y, to.x, to.y);
		pen.moveTo(to.x - 7, to.y - 4);
		pen.lineTo(to.x, to.y);
		pen.lineTo(to.x - 7, to.y + 4);
		pen.stroke();
	}
}
