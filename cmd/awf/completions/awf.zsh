#compdef awf
_awf() {
	local line word
	local -a described unfinished
	for line in ${(f)"$(${words[1]} completion -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)"}; do
		word=${line%%$'\t'*}
		case $word in
		'<files>') _files ;;
		*:) unfinished+=($word) ;;
		*) described+=("${word//:/\\:}${${line#*$'\t'}:+:${line#*$'\t'}}") ;;
		esac
	done
	compadd -S '' -a unfinished
	_describe awf described
	(( compstate[nmatches] ))
}
if [[ $funcstack[1] == _awf ]]; then _awf "$@"; else compdef _awf awf; fi
