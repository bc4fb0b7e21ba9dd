# shellcheck shell=bash
# Completion for rectrace. The build appends _rectrace_table COMMAND, which sets `commands`, the
# form of that command's `operands`, and `flags`: the form of each flag's value, empty for a switch.

# _rectrace_offer COMPGEN_ARGUMENT...
_rectrace_offer() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$word")
}

_rectrace_offer_paths() {
	compopt -o filenames 2>/dev/null
	_rectrace_offer "$@"
}

_rectrace_value() {
	local choice

	case $1 in
	DIR) _rectrace_offer_paths -d ;;
	FILE | PATH) _rectrace_offer_paths -f ;;
	*)
		# Words in lower case stand for themselves.
		while read -r -d '|' choice; do
			[[ $choice == *[[:upper:]]* ]] || _rectrace_offer -W "$choice"
		done <<<"$1|"
		;;
	esac
}

_rectrace() {
	local word=${COMP_WORDS[COMP_CWORD]} commands operands='' form='' given=0 i
	local -A flags=()

	COMPREPLY=()
	_rectrace_table "${COMP_WORDS[1]}"
	if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
		_rectrace_offer -W "$commands --help --version"
		return
	fi
	# Bash makes three words of --flag=value.
	[[ $word != = ]] || word=''
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == = ]]; then
			continue
		elif [[ -n $form ]]; then
			form=''
		elif [[ ${COMP_WORDS[i]} == -* ]]; then
			form=${flags[${COMP_WORDS[i]}]-}
		else
			given=$((given + 1))
		fi
	done

	if ((given)) && [[ $operands == *ARGUMENT* ]]; then
		_rectrace_offer_paths -f
	elif [[ -n $form ]]; then
		_rectrace_value "$form"
	elif [[ $word == -* ]]; then
		_rectrace_offer -W "${!flags[*]}"
	elif [[ $operands == *ARGUMENT* ]]; then
		_rectrace_offer_paths -c
	elif [[ $operands == *TRACE* || $operands == 'A B' ]]; then
		_rectrace_offer_paths -d
		_rectrace_offer_paths -f -X '!*.rtrace'
	fi
}

complete -F _rectrace rectrace
