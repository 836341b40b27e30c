# shellcheck shell=bash
_awf() {
	local word
	COMPREPLY=()
	# bash replaces only the end of the word, which it passes as $2. awf quotes the candidates to fit there.
	while IFS=$'\t' read -r word _; do
		if [[ $word == '<files>' ]]; then
			compopt -o default 2>/dev/null # which applies only if nothing is offered
			[[ ${#COMPREPLY[@]} == 0 ]] || while IFS= read -r word; do
				COMPREPLY+=("$word")
			done < <(compgen -f -- "$2")
		else
			[[ $word == *[:/] ]] && compopt -o nospace 2>/dev/null
			COMPREPLY+=("$word")
		fi
	done < <("$1" completion bash -- "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)
	return 0
}
complete -F _awf awf
