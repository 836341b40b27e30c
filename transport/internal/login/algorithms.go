package login

import (
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/transport/internal/sshconfig"
)

// curve25519Alias is the older name of ssh.KeyExchangeCurve25519.
const curve25519Alias = "curve25519-sha256@libssh.org"

// algorithms returns a client configuration that offers what the host's lists
// allow and x/crypto has, in the lists' order. Only ciphers that the user has left
// in ssh's order are reordered, for speed.
func algorithms(host *sshconfig.Host) (*ssh.ClientConfig, error) {
	good, weak := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()

	allKex := slices.Concat(good.KeyExchanges, weak.KeyExchanges, []string{curve25519Alias})
	kex, err := usable(host, "KexAlgorithms", host.KexAlgorithms, allKex)
	if err != nil {
		return nil, err
	}

	ciphers, err := usable(host, "Ciphers", host.Ciphers, slices.Concat(good.Ciphers, weak.Ciphers))
	if err != nil {
		return nil, err
	}
	if !host.Orders("Ciphers") {
		ciphers = moveToFront(ciphers, ssh.CipherAES128GCM, ssh.CipherAES256GCM)
	}

	macs, err := usable(host, "MACs", host.MACs, slices.Concat(good.MACs, weak.MACs))
	if err != nil {
		// The AEAD ciphers work without a MAC.
		ciphers = slices.DeleteFunc(ciphers, needsMAC)
		if len(ciphers) == 0 {
			return nil, err
		}
	}

	allHostKeys := slices.Concat(good.HostKeys, weak.HostKeys)
	hostKeys, err := usable(host, "HostKeyAlgorithms", host.HostKeyAlgorithms, allHostKeys)
	if err != nil {
		return nil, err
	}
	return &ssh.ClientConfig{
		Config:            ssh.Config{KeyExchanges: kex, Ciphers: ciphers, MACs: macs},
		HostKeyAlgorithms: hostKeys,
	}, nil
}

func needsMAC(cipher string) bool { return !strings.HasSuffix(cipher, "@openssh.com") }

// usable returns the configured algorithms that are available, without the weak ones
// that the user has not named. If there are none it fails, because x/crypto would
// take an empty list to mean its defaults.
func usable(host *sshconfig.Host, keyword string, configured, available []string) ([]string, error) {
	var list []string
	for _, name := range configured {
		wanted := !isWeak(name) || host.Lists(keyword, name)
		if wanted && slices.Contains(available, name) && !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	if len(list) == 0 {
		return nil, hint.With(NeedsOpenSSH(keyword+" "+strings.Join(configured, ",")),
			"leave out --ssh native, or allow one that awf's own client has: %s", strings.Join(available, ","))
	}
	return list, nil
}

// isWeak reports whether an algorithm rests on SHA-1, or is otherwise known to be unsafe.
func isWeak(name string) bool {
	weak := ssh.InsecureAlgorithms()
	return strings.Contains(name, "sha1") || slices.Contains(weak.Ciphers, name) || slices.Contains(weak.HostKeys, name)
}

// moveToFront returns list with those of first that it holds at its start.
func moveToFront(list []string, first ...string) []string {
	front := slices.DeleteFunc(slices.Clone(first), func(name string) bool { return !slices.Contains(list, name) })
	rest := slices.DeleteFunc(slices.Clone(list), func(name string) bool { return slices.Contains(first, name) })
	return append(front, rest...)
}

// restrict limits signer to the signature algorithms that accepted allows, and
// reports whether any is left.
func restrict(signer ssh.Signer, accepted []string) (ssh.Signer, bool) {
	keyType := signer.PublicKey().Type()
	suffix, isRSA := strings.CutPrefix(keyType, ssh.KeyAlgoRSA)
	flexible, ok := signer.(ssh.AlgorithmSigner)
	if !isRSA || !ok {
		return signer, slices.Contains(accepted, keyType)
	}

	rsaAlgorithms := []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
	allowed := slices.DeleteFunc(rsaAlgorithms, func(name string) bool {
		return !slices.Contains(accepted, name+suffix)
	})
	restricted, err := ssh.NewSignerWithAlgorithms(flexible, allowed)
	return restricted, err == nil
}
