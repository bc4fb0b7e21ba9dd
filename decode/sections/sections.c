#include "sections/sections.h"

static const struct section_type *const types[SECTION_COUNT] = { &memory_section, &lock_section,
								 &frame_section, &counter_section };

static void replay_marks(struct sections *sections, struct query *query)
{
	struct anomalies counted = query->walker.anomalies;
	struct replay *replay = query_replay_in_context(query, false);

	for (const struct event *event; (event = replay_next(replay));) {
		if (event->kind != EVENT_MARK)
			continue;
		for (size_t i = 0; i < SECTION_COUNT; i++)
			if (sections->states[i])
				types[i]->take(sections->states[i], event,
					       query_selects(query, event));
	}
	query->walker.anomalies = counted;
}

struct sections *sections_create(struct query *query, GError **error)
{
	struct sections *sections = pool_new(query->pool, struct sections, 1);

	sections->paths = paths_create_empty(query, 0);
	for (size_t i = 0; i < SECTION_COUNT; i++)
		if (query->walker.anomalies.marks_seen & types[i]->marks)
			sections->states[i] = types[i]->create(query, sections->paths);
	if (!sections_are_empty(sections))
		replay_marks(sections, query);
	for (size_t i = 0; i < SECTION_COUNT; i++)
		if (sections->states[i] && !types[i]->finish(sections->states[i]))
			sections->states[i] = NULL;
	return paths_fit(sections->paths, error) ? sections : NULL;
}

bool sections_are_empty(const struct sections *sections)
{
	for (size_t i = 0; i < SECTION_COUNT; i++)
		if (sections->states[i])
			return false;
	return true;
}
