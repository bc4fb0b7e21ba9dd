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
	const letters = [...text];
	// The end of a name tells the most, so the middle goes.
	const keeping = (/** @type {number} */ size) => {
		const head = size >= 8 ? Math.floor(size * 0.4) : letters.length > 16 ? 0 : size;
		return `${letters.slice(0, head).join("")}…${letters.slice(letters.length - size + head).join("")}`;
	};
	const tooLong = bisect(0, letters.length, (size) => pen.measureText(keeping(size)).width > room);
	return tooLong > 2 ? keeping(tooLong - 1) : "";
}

/**
 * Stripes, for a stretch whose calls are not all shown.
 * @param {CanvasRenderingContext2D} pen
 * @param {{x: number, y: number, width: number, height: number}} box
 */
function drawHatching(pen, { x, y, width, height }) {
	const pitch = 7;
	pen.save();
	pen.beginPath();
	pen.rect(x, y, width, height);
	pen.clip();
	pen.beginPath();
	for (let at = Math.floor((x - height) / pitch) * pitch; at < x + width; at += pitch) {
		pen.moveTo(at, y + height);
		pen.lineTo(at + height, y);
	}
	pen.strokeStyle = look.theme.warning;
	pen.globalAlpha = 0.45;
	pen.stroke();
	pen.restore();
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
