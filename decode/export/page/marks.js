// Marks, in the row above a lane's spans. Each kind has a shape, and its rank gives the colour.

const RANK_WARNING = 3; // see enum marker_rank
const NOTES_IN_TIP = 3;

// Outlines around the place of the mark, by category.
/** @type {Record<string, number[]>} */
const NOTE_SHAPES = {
	log: [-4, -4, 4, -4, 0, 4],
	flow: [0, -5, 4, 0, 0, 5, -4, 0],
	lock: [-3, -3, 3, -3, 3, 3, -3, 3],
	memory: [-1, -4, 1, -4, 1, -1, 4, -1, 4, 1, 1, 1, 1, 4, -1, 4, -1, 1, -4, 1, -4, -1, -1, -1],
	frame: [-1, -6, 6, -3, 1, -1, 1, 6, -1, 6],
	block: [-1, -2, 1, -2, 1, 2, -1, 2],
	resume: [0, -5, 7, 0, 0, 5],
	task: [-1.5, -4, 0, -4, 0, 4, -1.5, 4],
	sched: [],
	loss: [-4, -5, 0, -1.5, 4, -5, 5, -4, 1.5, 0, 5, 4, 4, 5, 0, 1.5, -4, 5, -5, 4, -1.5, 0, -5, -4],
	other: [-4, 4, 4, 4, 0, -4],
};

/** @param {Note} note */
function shapeOf({ category, name }) {
	return category === "task" && name === "resume" ? "resume" : category in NOTE_SHAPES ? category : "other";
}

/** @param {Note} note */
function noteColor(note) {
	const { dim, warning, error, accent, mark } = look.theme;
	if (note.rank >= RANK_WARNING) return note.rank > RANK_WARNING ? error : warning;
	if (["flow", "resume"].includes(shapeOf(note))) return accent;
	// Crowded marks merge into a bar, and a grey bar says that nothing ran.
	return note.category === "task" ? dim : mark;
}

/**
 * @param {Note[]} notes in order of their starts
 * @param {number} from
 * @param {number} to
 */
function notesIn(notes, from, to) {
	return notes.slice(0, bisect(0, notes.length, (i) => notes[i].start > to)).filter((note) => note.end >= from);
}

/**
 * A mark hides only those like it, and the gravest are drawn last.
 * @param {CanvasRenderingContext2D} pen
 * @param {Scale} scale
 * @param {Note[]} notes
 * @param {number} y
 */
function drawNotes(pen, scale, notes, y) {
	/** @type {Map<string, number>} */
	const covered = new Map();
	const shown = notesIn(notes, scale.from, scale.to).filter((note) => {
		const key = note.category + note.rank + shapeOf(note);
		if (note.end < (covered.get(key) || 0)) return false;
		return covered.set(key, scale.time(scale.x(note.end) + 2));
	});
	pen.fillStyle = look.theme.dim;
	pen.globalAlpha = 0.35;
	for (const note of shown) {
		const { x, width } = scale.extent(note);
		if (width > 1 || note.category === "sched") pen.fillRect(x, y - 2, width, 4);
	}
	pen.globalAlpha = 1;
	for (const note of shown.sort((a, b) => a.rank - b.rank)) {
		const outline = NOTE_SHAPES[shapeOf(note)];
		pen.fillStyle = noteColor(note);
		pen.beginPath();
		for (let i = 0; i < outline.length; i += 2) pen.lineTo(scale.x(note.start) + outline[i], y + outline[i + 1]);
		pen.fill();
	}
}

/**
 * @param {Note[]} notes
 * @param {Scale} scale
 * @param {number} x
 */
function notesNear(notes, scale, x) {
	return notesIn(notes, scale.time(x - NEAR), scale.time(x + NEAR));
}

/**
 * @param {Note} note
 * @returns {Description}
 */
function describeNote({ name, start, end, count, category, values }) {
	/** @type {Facts} */
	const facts = [
		["Kind", category],
		["At", formatMoment(start, 1)],
		["Duration", end > start && count === 1 ? formatTime(end - start) : ""],
	];
	return { name, facts: facts.concat(values) };
}

/**
 * @param {Note[]} notes
 * @returns {Hit?}
 */
function describeNotes(notes) {
	if (!notes.length) return null;
	const count = notes.reduce((sum, note) => sum + note.count, 0);
	const stretch = { notes, start: notes[0].start, end: notes.reduce((end, note) => Math.max(end, note.end), 0) };
	if (count === 1) return { ...describeNote(notes[0]), ...stretch };
	const gravest = [...notes].sort((a, b) => b.rank - a.rank).slice(0, NOTES_IN_TIP);
	/** @type {Facts} */
	const facts = gravest.map((note) => [note.category, note.name]);
	return { name: `${formatAmount(count, "mark")}: click to list them`, facts, ...stretch };
}
