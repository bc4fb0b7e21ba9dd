// What the pointer, the wheel and the keys do to the timeline.

const ZOOM_STEP = 2;

class Controls {
	/**
	 * @param {Timeline} timeline
	 * @param {(lane: Lane?, hit: Hit?) => void} choose
	 * @param {((range: Stretch) => void)?} select null if a range cannot have its own figures
	 */
	constructor(timeline, choose, select) {
		this.timeline = timeline;
		this.choose = choose;
		this.select = select;
		/** @type {{last: PointerEvent, travel: number, anchor: number?, selects: boolean}?} */
		this.drag = null;
		const { canvas } = timeline.surface;
		for (const target of [canvas, timeline.axis]) {
			target.addEventListener("pointerdown", (event) => this.press(event, target));
			target.addEventListener("pointermove", (event) => this.move(event, target));
			target.addEventListener("pointerup", (event) => this.release(event, target));
			target.addEventListener("lostpointercapture", () => {
				this.drag = timeline.brush = null;
				timeline.refresh();
			});
			target.addEventListener("wheel", (event) => this.wheel(event, target), { passive: false });
		}
		canvas.addEventListener("dblclick", (event) => {
			const hit = timeline.hitOf(event);
			const length = hit ? hit.end - hit.start : 0;
			if (hit && length) timeline.show(hit.start - length / 20, length * 1.1);
		});
		this.listenToKeys();
	}

	/** @param {MouseEvent} event */
	timeOf(event) {
		const { scale, surface } = this.timeline;
		return scale.time(clamp(surface.pointOf(event).x, 0, scale.width));
	}

	/**
	 * @param {PointerEvent} event
	 * @param {HTMLElement} target
	 */
	press(event, target) {
		if (event.button) return;
		const selects = event.shiftKey && Boolean(this.select);
		const anchor = selects || target === this.timeline.axis ? this.timeOf(event) : null;
		this.drag = { last: event, travel: 0, anchor, selects };
		target.setPointerCapture(event.pointerId);
	}

	/**
	 * @param {PointerEvent} event
	 * @param {HTMLElement} target
	 */
	move(event, target) {
		const { timeline, drag } = this;
		showTip(drag || target === timeline.axis ? null : timeline.hitOf(event), event);
		if (!drag) return;
		const [dx, dy] = [drag.last.clientX - event.clientX, drag.last.clientY - event.clientY];
		drag.last = event;
		drag.travel += Math.hypot(dx, dy);
		if (drag.anchor === null) {
			timeline.pan(dx / timeline.scale.width);
			timeline.surface.box.scrollTop += dy;
		} else {
			const [start, end] = [drag.anchor, this.timeOf(event)].sort((a, b) => a - b);
			timeline.brush = { start, end };
			timeline.refresh();
		}
	}

	/**
	 * @param {PointerEvent} event
	 * @param {HTMLElement} target
	 */
	release(event, target) {
		const { timeline, drag } = this;
		const { brush } = timeline;
		if (!drag) return;
		if (drag.travel < NEAR) {
			if (target !== timeline.axis) this.click(event);
		} else if (brush && drag.selects && this.select) {
			this.select(brush);
		} else if (brush) {
			timeline.show(brush.start, brush.end - brush.start);
		}
	}

	/** @param {MouseEvent} event */
	click(event) {
		const { timeline } = this;
		const { y } = timeline.surface.pointOf(event);
		const band = timeline.bands[timeline.bandIndexAt(y)];
		if (band instanceof LaneBand && y < band.top + HEADING) {
			band.folded = !band.folded;
			timeline.layOut();
		} else {
			this.choose(band instanceof LaneBand ? band.lane : null, timeline.hitOf(event));
		}
	}

	/**
	 * The plain wheel scrolls, first the lanes and then the page. A pinch comes with ctrlKey.
	 * @param {WheelEvent} event
	 * @param {HTMLElement} target
	 */
	wheel(event, target) {
		const { timeline } = this;
		const { scale, surface, axis } = timeline;
		const pixels = event.deltaMode ? ROW : 1;
		const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
		const onAxis = target === axis && !(event.deltaY > 0 && timeline.showsAll);
		showTip(null, event);
		if (!sideways && !event.ctrlKey && !event.metaKey && !onAxis) return;
		event.preventDefault();
		if (sideways) timeline.pan(((event.deltaX || event.deltaY) * pixels) / scale.width);
		else timeline.zoom(ZOOM_STEP ** ((event.deltaY * pixels) / 200), surface.pointOf(event).x / scale.width);
	}

	listenToKeys() {
		const { timeline } = this;
		/** @type {Record<string, () => void>} */
		const keys = {
			w: () => timeline.zoom(1 / ZOOM_STEP),
			s: () => timeline.zoom(ZOOM_STEP),
			a: () => timeline.pan(-0.2),
			d: () => timeline.pan(0.2),
			0: () => timeline.showAll(),
			escape: () => this.choose(null, null),
		};
		byId("zoom-in").addEventListener("click", keys.w);
		byId("zoom-out").addEventListener("click", keys.s);
		byId("zoom-all").addEventListener("click", keys[0]);
		addEventListener("keydown", (event) => {
			const action = keys[event.key.toLowerCase()];
			if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target === byId("search")) return;
			byId("tip").hidden = true;
			action();
		});
	}
}
