// The timeline: its axis, its bands, and zooming.

const ZOOM_STEP = 2;
const SHORTEST_VIEW = 10; // nanoseconds or ticks
const ARROWS_MAX = 100;

/**
 * Whether nothing begins or ends in the lane within the page's window.
 * @param {Lane} lane
 */
function isStill({ depths, notes }) {
	const lasts = (/** @type {Span | Note} */ item) => item.start <= DATA.from && item.end >= DATA.to;
	return notes.every(lasts) && depths.every((spans) => spans.every(lasts));
}

class Timeline {
	/** @param {Model} model */
	constructor(model) {
		this.model = model;
		this.scale = new Scale();
		this.axis = /** @type {HTMLCanvasElement} */ (byId("axis"));
		this.surface = new Surface(byId("timeline"), (pen) => this.paint(pen));
		this.whole = { from: DATA.from, to: Math.max(DATA.to, DATA.from + 1) };
		this.laneBands = new Map(model.lanes.map((lane) => [lane, new LaneBand(lane)]));
		const counters = model.processes.flatMap((process) => [...process.counters.values()]);
		const filled = [...this.laneBands.values()].filter(({ lane }) => lane.depths.length || lane.notes.length);
		this.bands = [
			...counters.map((counter) => new CounterBand(counter)),
			...filled.filter(({ lane }) => !isStill(lane)),
			...filled.filter(({ lane }) => isStill(lane)),
		];
		/** @type {{hit: Hit, y: number}?} */
		this.selected = null;
		/** @type {[number, number]?} */
		this.brush = null;
		this.listenToPointer();
		this.listenToAxis();
		this.listenToControls();
		this.showAll();
		this.layOut();
	}

	layOut() {
		let top = 0;
		for (const band of this.bands) {
			band.top = top;
			top += band.height;
		}
		this.surface.setHeight(Math.max(top, 2 * ROW));
	}

	refresh() {
		for (const site of this.model.sites.values()) {
			site.color = look.colorOf(site.name);
			site.dimmed = !look.matches(site.name);
		}
		this.surface.redraw();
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
		const [start, end] = [scale.from, scale.to].map((time) => formatMoment(time, length / 100, scale.to));
		byId("range").textContent = `${start} to ${end} (${formatTime(length)})`;
		this.surface.redraw();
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

	/** @param {MouseEvent} event */
	click(event) {
		const { y } = this.surface.pointOf(event);
		const band = this.bands[this.bandIndexAt(y)];
		const hit = this.hitOf(event);
		const rowTop = band instanceof LaneBand ? y - ((y - band.spansTop) % ROW) : y;
		this.selected = hit && { hit, y: rowTop };
		byId("selected").hidden = !hit;
		byId("selected").replaceChildren(...(hit ? describe(hit) : []));
		if (band instanceof LaneBand && y < band.top + HEADING) band.folded = !band.folded;
		this.layOut();
	}

	listenToPointer() {
		const { canvas, box } = this.surface;
		/** @type {{last: PointerEvent, travel: number}?} */
		let drag = null;
		canvas.addEventListener("pointerdown", (event) => {
			if (event.button) return;
			drag = { last: event, travel: 0 };
			canvas.setPointerCapture(event.pointerId);
		});
		canvas.addEventListener("pointermove", (event) => {
			showTip(drag ? null : this.hitOf(event), event);
			if (!drag) return;
			const [dx, dy] = [drag.last.clientX - event.clientX, drag.last.clientY - event.clientY];
			this.pan(dx / this.scale.width);
			box.scrollTop += dy;
			drag = { last: event, travel: drag.travel + Math.hypot(dx, dy) };
		});
		canvas.addEventListener("pointerup", (event) => {
			if (drag && drag.travel < NEAR) this.click(event);
		});
		canvas.addEventListener("lostpointercapture", () => (drag = null));
		canvas.addEventListener("dblclick", (event) => {
			const hit = this.hitOf(event);
			if (!hit || hit.end === hit.start) return;
			const length = hit.end - hit.start;
			this.show(hit.start - length / 20, length * 1.1);
		});
		canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
	}

	/** @param {WheelEvent} event */
	wheel(event) {
		const pixels = event.deltaMode ? ROW : 1;
		const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
		// With nothing to zoom out to, the wheel scrolls as usual.
		const showsAll = this.scale.length >= (this.whole.to - this.whole.from) * (1 - 1e-9);
		if (!sideways && !event.ctrlKey && event.deltaY > 0 && showsAll) return;
		event.preventDefault();
		showTip(null, event);
		if (sideways) this.pan((event.deltaX * pixels) / this.scale.width);
		else this.zoom(ZOOM_STEP ** ((event.deltaY * pixels) / 200), this.surface.pointOf(event).x / this.scale.width);
	}

	listenToAxis() {
		this.axis.addEventListener("pointerdown", (event) => {
			this.brush = [event.offsetX, event.offsetX];
			this.axis.setPointerCapture(event.pointerId);
		});
		this.axis.addEventListener("pointermove", (event) => {
			if (!this.brush) return;
			this.brush[1] = clamp(event.offsetX, 0, this.scale.width);
			this.surface.redraw();
		});
		this.axis.addEventListener("lostpointercapture", () => {
			const [left, right] = (this.brush || [0, 0]).sort((a, b) => a - b);
			const from = this.scale.time(left);
			this.brush = null;
			if (right - left > NEAR) this.show(from, this.scale.time(right) - from);
			this.surface.redraw();
		});
	}

	listenToControls() {
		/** @type {Record<string, () => void>} */
		const keys = {
			w: () => this.zoom(1 / ZOOM_STEP),
			s: () => this.zoom(ZOOM_STEP),
			a: () => this.pan(-0.2),
			d: () => this.pan(0.2),
			0: () => this.showAll(),
		};
		byId("zoom-in").addEventListener("click", keys.w);
		byId("zoom-out").addEventListener("click", keys.s);
		byId("zoom-all").addEventListener("click", keys[0]);
		this.surface.box.addEventListener("keydown", (event) => {
			const action = keys[event.key.toLowerCase()];
			if (action && !event.ctrlKey && !event.metaKey && !event.altKey) action();
		});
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
		for (let i = this.bandIndexAt(surface.top); i < bands.length && bands[i].top < surface.bottom; i++)
			bands[i].draw(pen, scale, surface);
		pen.fillStyle = look.theme.dim;
		if (!bands.length) pen.fillText("There are no spans to show.", 16, ROW);
		this.paintSelection(pen);
		if (!this.brush) return;
		pen.fillStyle = look.theme.accent;
		pen.globalAlpha = 0.2;
		pen.fillRect(this.brush[0], surface.top, this.brush[1] - this.brush[0], surface.bottom - surface.top);
	}

	/** @param {CanvasRenderingContext2D} pen */
	paintSelection(pen) {
		const item = this.selected && this.selected.hit.item;
		if (!this.selected || !item) return;
		pen.strokeStyle = pen.fillStyle = look.theme.text;
		pen.lineWidth = 1.5;
		if ("site" in item) {
			const { x, width } = this.scale.extent(item);
			pen.strokeRect(x, this.selected.y, Math.max(width - 1, 1), ROW - 1);
			return;
		}
		for (const cause of item.causes.slice(0, ARROWS_MAX)) this.paintArrow(pen, cause, item);
		for (const effect of item.effects.slice(0, ARROWS_MAX)) this.paintArrow(pen, item, effect);
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Note} cause
	 * @param {Note} effect
	 */
	paintArrow(pen, cause, effect) {
		const [from, to] = [cause, effect].map((note) => ({
			x: clamp(this.scale.x(note.start), -1e4, 1e4),
			y: /** @type {LaneBand} */ (this.laneBands.get(note.lane)).notesMiddle,
		}));
		pen.beginPath();
		pen.moveTo(from.x, from.y);
		pen.bezierCurveTo(from.x + 40, from.y, to.x - 40, to.y, to.x, to.y);
		pen.moveTo(to.x - 7, to.y - 4);
		pen.lineTo(to.x, to.y);
		pen.lineTo(to.x - 7, to.y + 4);
		pen.stroke();
	}
}
