function __awf_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l unquoted (string unescape -- "$typed")
    for line in ($words[1] completion fish -- $words[2..-1] "$unquoted" 2>/dev/null)
        if test "$line" = '<files>'
            __fish_complete_path "$typed"
        else
            printf '%s\n' $line
        end
    end
end
complete -c awf -f -a '(__awf_complete)'
