#!/bin/sh
# usage: embed.sh FILE...
# Prints a C header with a string for each suffix, page_html, page_css and page_js: the files that
# have that suffix, joined in order.
set -eu
for suffix in html css js; do
	echo "static const unsigned char page_${suffix}[] = {"
	for file in "$@"; do
		[ "${file##*.}" != "$suffix" ] || od -A n -v -t u1 "$file" | sed 's/[0-9][0-9]*/&,/g'
	done
	echo '0 };'
done
