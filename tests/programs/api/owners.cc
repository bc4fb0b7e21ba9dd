// <librec.hpp>, and the values that only C++ has.
#include <librec.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

enum class shade : unsigned char {
	dark = 7
};

static void fail()
{
	rec::span span(span_enter("thrower"));

	span_error(span, std::string("it ") + "threw");
	throw std::runtime_error("it threw");
}

int main()
{
	rec::span first(span_enter("request"));
	rec::span request(std::move(first));
	rec_link_t made = rec_link_create();

	span_attr(request, "view", std::string_view("abcdef").substr(1, 2));
	span_attr(request, "empty", std::string_view());
	span_attr(request, "shade", shade::dark);
	span_attr(request, "nothing", nullptr);
	span_attr(request, "long", std::string(5000, 'x'));
	try {
		fail();
	} catch (const std::runtime_error &) {
		rec_log(REC_WARN, "caught");
	}

	rec::task task(rec_task_begin("task"));

	task.suspend();
	request.exit();
	{
		rec::link link(made);
		SPAN_SCOPE("linked");
	}
	task.resume();
	span_attr(task, "step", 2);
	task.suspend();
	SPAN_SCOPE("after");
}
