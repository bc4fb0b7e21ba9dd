// A drawing of any height in a box that scrolls. The canvas is only as large as the box.

const ROW = 19; // pixels from one depth to the next

/**
 * Clears a canvas at the size that it is shown, and returns a pen that counts in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
function freshPen(canvas) {
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
	canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
	pen.scale(devicePixelRatio, devicePixelRatio);
	pen.font = look.theme.font;
	pen.textBaseline = "middle";
	return pen;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} room
 */
function fitText(pen, text, room) {
	if (pen.measureText(text).width <= room) return text;
	const tooLong = bisect(0, text.length, (size) => pen.measureText(`${text.slice(0, size)}…`).width > room);
	return tooLong > 2 ? `${text.slice(0, tooLong - 1).replace(/[\ud800-\udbff]$/, "")}…` : "";
}

/**
 * A span, or a node of the flame graph.
 * @param {CanvasRenderingContext2D} pen
 * @param {{x: number, y: number, width: number}} box
 * @param {string} color
 * @param {string} name
 * @param {boolean} dimmed
 */
function drawBox(pen, { x, y, width }, color, name, dimmed) {
	const padding = 5;
	pen.fillStyle = dimmed ? look.theme.muted : color;
	if (width < 8) {
		pen.fillRect(x, y, width > 3 ? width - 0.5 : width, ROW - 1);
	} else {
		const [right, bottom, radius] = [x + width - 1, y + ROW - 1, 2.5];
		pen.beginPath();
		pen.moveTo(x + radius, y);
		pen.arcTo(right, y, right, bottom, radius);
		pen.arcTo(right, bottom, x, bottom, radius);
		pen.arcTo(x, bottom, x, y, radius);
		pen.arcTo(x, y, right, y, radius);
		pen.fill();
	}
	if (width < 30) return;
	pen.fillStyle = dimmed ? look.theme.dim : look.theme.onSpan;
	pen.fillText(fitText(pen, name, width - 2 * padding), x + padding, y + ROW / 2);
}

class Surface {
	/**
	 * @param {HTMLElement} box
	 * @param {(pen: CanvasRenderingContext2D) => void} paint counts from the top of the drawing
	 */
	constructor(box, paint) {
		this.box = box;
		this.paint = paint;
		this.canvas = document.createElement("canvas");
		this.content = element("div", "", this.canvas);
		this.due = false;
		box.append(this.content);
		box.addEventListener("scroll", () => this.redraw());
		this.canvas.addEventListener("pointerleave", (event) => showTip(null, event));
		new ResizeObserver(() => this.redraw()).observe(box);
	}

	get width() {
		return this.box.clientWidth;
	}

	get top() {
		return this.box.scrollTop;
	}

	get bottom() {
		return this.top + this.box.clientHeight;
	}

	/** @param {number} height */
	setHeight(height) {
		this.content.style.height = `${height}px`;
		this.canvas.style.height = "0";
		this.draw();
	}

	/** @param {MouseEvent} event */
	pointOf(event) {
		const frame = this.canvas.getBoundingClientRect();
		return { x: event.clientX - frame.left, y: event.clientY - frame.top + this.top };
	}

	draw() {
		this.due = false;
		this.canvas.style.height = `${this.box.clientHeight}px`;
		const pen = freshPen(this.canvas);
		pen.translate(0, -this.top);
		this.paint(pen);
	}

	redraw() {
		if (!this.due) requestAnimationFrame(() => this.draw());
		this.due = true;
	}
}
