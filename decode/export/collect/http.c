#include "export/collect/http.h"

#include <curl/curl.h>
#include <errno.h>
#include <unistd.h>

#include "base/escape.h"
#include "cli/version.h"
#include "export/collect/variables.h"
#include "export/gzip.h"
#include "render/message.h"

#define TRIES 5
#define TIMEOUT_DEFAULT_MS 10000
#define BACKOFF_FIRST_US 250000
#define BACKOFF_MAX_US 30000000
#define RETRY_AFTER_MAX_S 300
#define NAP_US 100000
#define REPLY_MAX (4u << 20)
#define TOKEN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "!#$%&'*+-.^_`|~"

struct http {
	struct http_options options;
	CURL *curl;
	CURLU *url;
	char *shown_url;
	struct curl_slist *headers;
	bool gzip;
	bool overflowed; // the reply has
	GString *packed, *reply;
	char problem[CURL_ERROR_SIZE];
};

static char *url_part(CURLU *url, CURLUPart part)
{
	char *text = NULL;

	curl_url_get(url, part, &text, 0);

	char *copy = g_strdup(text ? text : "");

	curl_free(text);
	return copy;
}

static void set_url(struct http *http)
{
	const struct http_options *options = &http->options;
	CURLUcode code = curl_url_set(http->url, CURLUPART_URL, options->url, 0);
	g_autofree char *scheme = url_part(http->url, CURLUPART_SCHEME);
	g_autofree char *path = url_part(http->url, CURLUPART_PATH);

	if (code || (strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0))
		fail("%s: expected an http:// or https:// URL, such as http://localhost:4318 (%s)",
		     options->source, curl_url_strerror(code ? code : CURLUE_UNSUPPORTED_SCHEME));

	const char *more = options->default_path && !strcmp(path, "/") ? options->default_path
								       : options->added_path;
	g_autofree char *whole = g_build_path("/", path, more, NULL);

	if (more)
		curl_url_set(http->url, CURLUPART_PATH, whole, 0);
	curl_easy_setopt(http->curl, CURLOPT_CURLU, http->url);

	CURLU *shown = curl_url_dup(http->url);

	curl_url_set(shown, CURLUPART_USER, NULL, 0);
	curl_url_set(shown, CURLUPART_PASSWORD, NULL, 0);
	curl_url_set(shown, CURLUPART_QUERY, NULL, 0);
	http->shown_url = url_part(shown, CURLUPART_URL);
	curl_url_cleanup(shown);
}

static const char *setting(const struct http *http, const char *suffix)
{
	return variable_choose(http->options.prefixes, suffix);
}

static void add_header(struct http *http, const char *name, const char *value)
{
	// To libcurl, "Name;" is an empty header, and "Name:" is none.
	g_autofree char *line = g_strconcat(name, *value ? ": " : ";", value, NULL);

	http->headers = curl_slist_append(http->headers, line);
}

static void set_headers(struct http *http)
{
	const char *source = setting(http, "HEADERS");
	g_autoptr(GPtrArray) pairs = variable_pairs(source);

	for (unsigned i = 0; i < pairs->len; i += 2) {
		const char *name = pairs->pdata[i], *value = pairs->pdata[i + 1];

		if (name[strspn(name, TOKEN_CHARACTERS)] || strpbrk(value, "\r\n"))
			fail("header %u of %s has a line break, or a name that HTTP does not allow",
			     i / 2 + 1, source);
		add_header(http, name, value);
	}
	add_header(http, "Content-Type", http->options.content_type);
	if (http->gzip)
		add_header(http, "Content-Encoding", "gzip");
	http->headers = curl_slist_append(http->headers, "Expect:");
	curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER, http->headers);
}

static bool wants_gzip(const struct http *http)
{
	const char *name = setting(http, "COMPRESSION"), *value = variable_text(name);
	bool gzip = value && !g_ascii_strcasecmp(value, "gzip");

	if (value && !gzip && g_ascii_strcasecmp(value, "none"))
		warn_user("%s='%s' is ignored: expected gzip or none", name, value);
	return gzip;
}

static void set_file(struct http *http, const char *suffix, CURLoption option)
{
	const char *name = setting(http, suffix), *path = variable_text(name);

	if (!path)
		return;
	if (access(path, R_OK))
		fail("%s: cannot read %s: %s", name, path, g_strerror(errno));
	curl_easy_setopt(http->curl, option, path);
}

static size_t take_reply(char *data, size_t one, size_t size, void *context)
{
	struct http *http = context;

	http->overflowed = size > REPLY_MAX - http->reply->len;
	if (http->overflowed)
		return 0;
	g_string_append_len(http->reply, data, (gssize)size);
	return one * size;
}

struct http *http_create(const struct http_options *options)
{
	struct http *http = g_new(struct http, 1);

	*http = (struct http){
		.options = *options,
		.curl = curl_global_init(CURL_GLOBAL_DEFAULT) ? NULL : curl_easy_init(),
		.url = curl_url(),
		.packed = g_string_new(NULL),
		.reply = g_string_new(NULL),
	};
	if (!http->curl)
		fail("cannot start libcurl");
	http->gzip = wants_gzip(http);
	set_url(http);
	set_headers(http);
	set_file(http, "CERTIFICATE", CURLOPT_CAINFO);
	set_file(http, "CLIENT_CERTIFICATE", CURLOPT_SSLCERT);
	set_file(http, "CLIENT_KEY", CURLOPT_SSLKEY);
	curl_easy_setopt(http->curl, CURLOPT_TIMEOUT_MS,
			 (long)variable_number(setting(http, "TIMEOUT"), 0, TIMEOUT_DEFAULT_MS));
	curl_easy_setopt(http->curl, CURLOPT_USERAGENT, "rectrace/" RECTRACE_VERSION);
	curl_easy_setopt(http->curl, CURLOPT_ACCEPT_ENCODING, "gzip");
	curl_easy_setopt(http->curl, CURLOPT_ERRORBUFFER, http->problem);
	curl_easy_setopt(http->curl, CURLOPT_WRITEFUNCTION, take_reply);
	curl_easy_setopt(http->curl, CURLOPT_WRITEDATA, http);
	return http;
}

void http_destroy(struct http *http)
{
	curl_easy_cleanup(http->curl);
	curl_url_cleanup(http->url);
	curl_slist_free_all(http->headers);
	curl_global_cleanup();
	g_string_free(http->packed, true);
	g_string_free(http->reply, true);
	g_free(http->shown_url);
	g_free(http);
}

const char *http_shown_url(const struct http *http)
{
	return http->shown_url;
}

static struct text gzip(GString *to, struct text from)
{
	z_stream stream = { .next_in = (const Bytef *)from.data, .avail_in = (uInt)from.size };

	gzip_init(&stream);
	g_string_set_size(to, deflateBound(&stream, from.size));
	stream.next_out = (Bytef *)to->str;
	stream.avail_out = (uInt)to->len;
	if (deflate(&stream, Z_FINISH) != Z_STREAM_END)
		fail("cannot compress a request: out of memory");
	g_string_truncate(to, stream.total_out);
	deflateEnd(&stream);
	return string_text(to);
}

// Whether @code means that no connection lasted until an answer, so that a retry may succeed.
static bool may_pass(CURLcode code)
{
	switch (code) {
	case CURLE_COULDNT_RESOLVE_PROXY:
	case CURLE_COULDNT_RESOLVE_HOST:
	case CURLE_COULDNT_CONNECT:
	case CURLE_OPERATION_TIMEDOUT:
	case CURLE_SSL_CONNECT_ERROR:
	case CURLE_GOT_NOTHING:
	case CURLE_SEND_ERROR:
	case CURLE_RECV_ERROR:
	case CURLE_PARTIAL_FILE:
	case CURLE_HTTP2:
	case CURLE_HTTP2_STREAM:
		return true;
	default:
		return false;
	}
}

// Return: whether another try is called for.
static bool try_once(struct http *http, struct http_reply *reply)
{
	const char *type = NULL;
	long status = 0;

	g_string_truncate(http->reply, 0);
	http->overflowed = false;
	http->problem[0] = '\0';

	CURLcode code = curl_easy_perform(http->curl);

	*reply = (struct http_reply){ HTTP_HOPELESS, http->problem };
	if (code == CURLE_WRITE_ERROR || code == CURLE_BAD_CONTENT_ENCODING) {
		reply->outcome = HTTP_UNCLEAR;
		reply->problem = http->overflowed ? "the reply is longer than 4 MiB"
						  : "the reply cannot be decompressed";
		return false;
	}
	if (code) {
		if (!http->problem[0])
			reply->problem = curl_easy_strerror(code);
		return may_pass(code);
	}
	curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_getinfo(http->curl, CURLINFO_CONTENT_TYPE, &type);
	g_snprintf(http->problem, sizeof(http->problem), "HTTP %ld", status);
	reply->body = string_text(http->reply);
	reply->is_protobuf = type && strstr(type, "protobuf");
	if (status == 429 || (status >= 502 && status <= 504))
		return true;
	// A redirection is not followed: the headers may hold secrets.
	if (status / 100 == 2)
		reply->outcome = HTTP_ACCEPTED;
	else if (status == 400 || status == 413 || status == 422)
		reply->outcome = HTTP_REFUSED;
	else if (status > 407 && status != 415)
		reply->outcome = HTTP_FAILED;
	return false;
}

static bool persists(const struct http *http)
{
	return http->options.persists && http->options.persists(http->options.context);
}

// Waits for @time_us. If @persisting, the wait ends as soon as persists() is false.
static void pause_for(const struct http *http, int64_t time_us, bool persisting)
{
	int64_t end = g_get_monotonic_time() + time_us, left;

	while ((left = end - g_get_monotonic_time()) > 0 && (!persisting || persists(http)))
		g_usleep((gulong)MIN(left, NAP_US));
}

struct http_reply http_post(struct http *http, struct text body)
{
	int64_t backoff_us = BACKOFF_FIRST_US;
	struct http_reply reply;

	if (http->gzip)
		body = gzip(http->packed, body);
	curl_easy_setopt(http->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
	curl_easy_setopt(http->curl, CURLOPT_POSTFIELDS, body.data);
	for (uint64_t tries = 1; try_once(http, &reply); tries++) {
		int64_t wait_us = (int64_t)((double)backoff_us * g_random_double_range(0.5, 1));
		curl_off_t asked_s = 0;

		curl_easy_getinfo(http->curl, CURLINFO_RETRY_AFTER, &asked_s);

		bool over_limit = tries >= TRIES || asked_s > RETRY_AFTER_MAX_S;

		if (over_limit && !persists(http))
			break;
		wait_us = MAX(wait_us, CLAMP(asked_s, 0, INT32_MAX) * G_USEC_PER_SEC);
		if (tries == TRIES || asked_s > 1)
			warn_user("%s: %s; trying again in %.0f s", http->shown_url, reply.problem,
				  (double)wait_us / G_USEC_PER_SEC);
		pause_for(http, wait_us, over_limit);
		backoff_us = MIN(2 * backoff_us, BACKOFF_MAX_US);
	}
	return reply;
}
