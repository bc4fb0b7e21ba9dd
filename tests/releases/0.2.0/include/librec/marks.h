/*
 * From a probe's arguments to typed values, for whatever REC_PUT_MARK_ names. Include <librec.h>
 * instead; like probe.h, this is ABI.
 */
#ifndef LIBREC_MARKS_H
#define LIBREC_MARKS_H

#pragma GCC system_header

/* @what is an enum rec_event, the level and the number of values, a byte each. */
#define REC_WHAT_(event, level, count) ((event) | (level) << 8 | (count) << 16)

#define REC_MAKE_VALUE_(name, parameter, kind, member, from) \
	REC_INLINE_ struct rec_value name(parameter given)   \
	{                                                    \
		struct rec_value value;                      \
                                                             \
		value.type = kind;                           \
		value.size = 0;                              \
		value.as.member = from;                      \
		return value;                                \
	}

REC_MAKE_VALUE_(rec_uint_, uint64_t, REC_UINT, uint, given)
REC_MAKE_VALUE_(rec_int_, int64_t, REC_INT, sint, given)
REC_MAKE_VALUE_(rec_double_, double, REC_DOUBLE, real, given)
REC_MAKE_VALUE_(rec_bool_, bool, REC_BOOL, uint, given)
REC_MAKE_VALUE_(rec_string_, const char *, REC_STRING, string, given)
REC_MAKE_VALUE_(rec_pointer_, const volatile void *, REC_UINT, uint, (uintptr_t)given)

#ifdef __cplusplus
extern "C++" {

#define REC_OVERLOAD_(type, make)                           \
	REC_INLINE_ struct rec_value rec_value_(type given) \
	{                                                   \
		return make(given);                         \
	}

REC_OVERLOAD_(bool, rec_bool_)
REC_OVERLOAD_(int, rec_int_)
REC_OVERLOAD_(long, rec_int_)
REC_OVERLOAD_(long long, rec_int_)
REC_OVERLOAD_(unsigned, rec_uint_)
REC_OVERLOAD_(unsigned long, rec_uint_)
REC_OVERLOAD_(unsigned long long, rec_uint_)
REC_OVERLOAD_(double, rec_double_)
REC_OVERLOAD_(long double, rec_double_)
REC_OVERLOAD_(const char *, rec_string_)
REC_OVERLOAD_(const volatile void *, rec_pointer_)
REC_OVERLOAD_(decltype(nullptr), rec_pointer_)

/* std::string, std::string_view and their like. */
template <typename Text>
REC_INLINE_ auto rec_value_(const Text &text) -> decltype(text.size(), rec_string_(text.data()))
{
	struct rec_value value = rec_string_(text.size() ? text.data() : "");

	value.size = text.size() > UINT32_MAX ? UINT32_MAX : (uint32_t)text.size();
	return value;
}

template <bool is_enum, typename Type> struct rec_number_ {
};
template <typename Type> struct rec_number_<true, Type> {
	typedef __underlying_type(Type) type;
};

template <typename Enum, typename Number = typename rec_number_<__is_enum(Enum), Enum>::type>
REC_INLINE_ struct rec_value rec_value_(Enum given)
{
	return rec_value_(static_cast<Number>(given));
}

/* One call, so that temporaries last until they are copied. */
template <typename... Types>
REC_INLINE_ void rec_mark_all_(uint64_t *site, const char *where, const char *function,
			       unsigned what, rec_span_t span, const Types &...given)
{
	const struct rec_value values[sizeof...(given) ? sizeof...(given) : 1] = { rec_value_(
		given)... };

	static_assert(sizeof...(given) <= REC_VALUES_MAX, "too many values");
	REC_PUT_MARK_(site, where, function, what | REC_WHAT_(0, 0, sizeof...(given)), span,
		      values);
}
}

#define REC_CALL_MARK_(site, where, what, span, ...) \
	rec_mark_all_(site, where, __func__, what, span, ##__VA_ARGS__)

#else

/* The conditional promotes small integers, enumerations and bit-fields. */
/* clang-format off */
#define REC_VALUE_(x)                                                                      \
	_Generic((x), bool: rec_bool_, default: _Generic(0 ? (x) : (x),                    \
		int: rec_int_, long: rec_int_, long long: rec_int_,                        \
		unsigned: rec_uint_, unsigned long: rec_uint_, unsigned long long: rec_uint_, \
		float: rec_double_, double: rec_double_, long double: rec_double_,         \
		char *: rec_string_, const char *: rec_string_, default: rec_pointer_))(x)
/* clang-format on */

#define REC_VALUES_0_() NULL
#define REC_VALUES_1_(a) REC_VALUE_(a)
#define REC_VALUES_2_(a, ...) REC_VALUE_(a), REC_VALUES_1_(__VA_ARGS__)
#define REC_VALUES_3_(a, ...) REC_VALUE_(a), REC_VALUES_2_(__VA_ARGS__)
#define REC_VALUES_4_(a, ...) REC_VALUE_(a), REC_VALUES_3_(__VA_ARGS__)
#define REC_VALUES_5_(a, ...) REC_VALUE_(a), REC_VALUES_4_(__VA_ARGS__)
#define REC_VALUES_6_(a, ...) REC_VALUE_(a), REC_VALUES_5_(__VA_ARGS__)
#define REC_VALUES_7_(a, ...) REC_VALUE_(a), REC_VALUES_6_(__VA_ARGS__)
#define REC_VALUES_8_(a, ...) REC_VALUE_(a), REC_VALUES_7_(__VA_ARGS__)
#define REC_TENTH_(_0, _1, _2, _3, _4, _5, _6, _7, _8, tenth, ...) tenth
#define REC_COUNT_(first, ...) REC_TENTH_(first, ##__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1, 0, 0)
#define REC_NO_ARRAY_(...) NULL
#define REC_ARRAY_(count, ...) \
	((const struct rec_value[]){ REC_PASTE_(REC_PASTE_(REC_VALUES_, count), _)(__VA_ARGS__) })
#define REC_ARRAY_OF_(first, ...)                                                        \
	REC_TENTH_(first, ##__VA_ARGS__, REC_ARRAY_, REC_ARRAY_, REC_ARRAY_, REC_ARRAY_, \
		   REC_ARRAY_, REC_ARRAY_, REC_ARRAY_, REC_ARRAY_, REC_NO_ARRAY_, 0)     \
	(REC_COUNT_(first, ##__VA_ARGS__), __VA_ARGS__)

#define REC_CALL_MARK_(site, where, what, span, ...)                                               \
	REC_PUT_MARK_(site, where, __func__, what | REC_WHAT_(0, 0, REC_COUNT_(0, ##__VA_ARGS__)), \
		      span, REC_ARRAY_OF_(0, ##__VA_ARGS__))

#endif

#undef REC_MARK_
#define REC_MARK_(event, level, name, ...)                                                       \
	__extension__({                                                                          \
		REC_SITE_(rec_mark_site_, level);                                                \
		if (REC_KEEPS_(level) && REC_WANTS_MARK_(rec_mark_site_))                        \
			REC_CALL_MARK_(rec_mark_site_, REC_WHERE_(name),                         \
				       REC_WHAT_(event, level, 0), REC_NO_SPAN_, ##__VA_ARGS__); \
	})

/* Follows its span, whatever the level and the filter. */
#undef REC_SPAN_MARK_
#define REC_SPAN_MARK_(event, span, name, ...)                                                  \
	__extension__({                                                                         \
		rec_span_t rec_about_ = (span);                                                 \
		REC_SITE_(rec_mark_site_, REC_INFO);                                            \
		if (REC_WANTS_SPAN_(rec_about_))                                                \
			REC_CALL_MARK_(rec_mark_site_, REC_WHERE_(name),                        \
				       REC_WHAT_(event, REC_INFO, 0), rec_about_, __VA_ARGS__); \
	})

#endif
