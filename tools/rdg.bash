# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Bash completion for rdg(8). Commands and options come from its --help.

_rdg_peers() {
	"$1" info connections 2>/dev/null | awk 'NR > 1 && /^[^ ]/ { print $2 }'
}

_rdg() {
	local rdg=$1 word=$2 previous=$3 help choices=

	if [ "$COMP_CWORD" = 1 ] || [ "$previous" = help ]; then
		choices="--help --version
			$("$rdg" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')"
	else
		help=$("$rdg" "${COMP_WORDS[1]}" --help 2>/dev/null) || return 0
		if [[ $word == -* ]]; then
			choices=$(sed -n 's/^  -., \(--[a-z-]*\).*/\1/p' <<<"$help")
		elif [[ $previous == -p || $previous == --peer ]]; then
			choices=$(_rdg_peers "$rdg")
		elif grep -qE -- "^  ($previous, --[a-z-]+|-., $previous) FILE" \
				<<<"$help" 2>/dev/null; then
			compopt -o default
		elif ! grep -qE -- "^  ($previous, --[a-z-]+|-., $previous) [A-Z]" \
				<<<"$help" 2>/dev/null; then
			case ${help%%$'\n'*} in
			*"rdg info "*) choices="connections history moves sockets counters" ;;
			*"rdg perf "*) choices="server latency stream check $(_rdg_peers "$rdg")" ;;
			*"rdg ping "* | *"rdg reset "*) choices=$(_rdg_peers "$rdg") ;;
			*FILE* | *BEFORE*) compopt -o default ;;
			esac
		fi
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -F _rdg rdg
