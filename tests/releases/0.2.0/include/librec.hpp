// Owners for librec's handles, which end them when they go out of scope. docs/api.md has examples.
//
//	rec::span span(span_enter("parse"));
//	span_attr(span, "bytes", size);
#ifndef LIBREC_HPP
#define LIBREC_HPP

#include <librec.h>

// Inlined and never traced: a traced function must not return in another task than it began in.
#define REC_METHOD_ __attribute__((always_inline, no_instrument_function))

// Files that are built with different switches get different classes.
#if defined(REC_SCOPE_ENABLED) && !REC_SCOPE_ENABLED
#define REC_FLAVOR_ off
#elif defined(REC_DISABLE) && defined(REC_USDT)
#define REC_FLAVOR_ usdt
#elif defined(REC_DISABLE)
#define REC_FLAVOR_ off
#elif defined(REC_USDT)
#define REC_FLAVOR_ on_usdt
#else
#define REC_FLAVOR_ on
#endif

namespace rec
{
inline namespace REC_FLAVOR_
{

// Exits a span.
class span
{
public:
	REC_METHOD_ explicit span(rec_span_t entered) noexcept : handle(entered)
	{
	}
	REC_METHOD_ span(span &&other) noexcept : handle(other.handle)
	{
		other.handle = rec_span_t();
	}
	REC_METHOD_ ~span()
	{
		span_exit(handle);
	}
	// Ahead of the end of the scope.
	REC_METHOD_ void exit() noexcept
	{
		span_exit(handle);
		handle = rec_span_t();
	}
	REC_METHOD_ operator rec_span_t() const noexcept
	{
		return handle;
	}

private:
	rec_span_t handle;
};

// Ends a task, whether it is running or suspended.
class task
{
public:
	REC_METHOD_ explicit task(rec_task_t begun) noexcept : handle(begun)
	{
	}
	REC_METHOD_ task(task &&other) noexcept : handle(other.handle)
	{
		other.handle = rec_task_t();
	}
	REC_METHOD_ ~task()
	{
		rec_task_end(handle);
	}
	REC_METHOD_ void suspend() noexcept
	{
		rec_task_suspend(handle);
	}
	REC_METHOD_ void resume() noexcept
	{
		rec_task_resume(handle);
	}
	// Ahead of the end of the scope.
	REC_METHOD_ void end() noexcept
	{
		rec_task_end(handle);
		handle = rec_task_t();
	}
	REC_METHOD_ operator rec_span_t() const noexcept
	{
		return handle.span;
	}

private:
	rec_task_t handle;
};

// Links for as long as it lives.
class link
{
public:
	REC_METHOD_ explicit link(rec_link_t made) noexcept : handle(made)
	{
		rec_link(handle);
	}
	link(const link &) = delete;
	link &operator=(const link &) = delete;
	REC_METHOD_ ~link()
	{
		rec_unlink(handle);
	}

private:
	rec_link_t handle;
};

} // namespace REC_FLAVOR_
} // namespace rec

#endif
