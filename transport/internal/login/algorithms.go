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
// allow and x/crypto has, fastest first.
func algorithms(host *sshconfig.Host) (*ssh.ClientConfig, error) {
	good, weak := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()

	allKex := slices.Concat(good.KeyExchanges, weak.KeyExchanges, []string{curve25519Alias})
	kex, err := usable("KexAlgorithms", host.KexAlgorithms, allKex, ssh.KeyExchangeCurve25519, curve25519Alias)
	if err != nil {
		return nil, err
	}

	allCiphers := slices.Concat(good.Ciphers, weak.Ciphers)
	ciphers, err := usable("Ciphers", host.Ciphers, allCiphers, ssh.CipherAES128GCM, ssh.CipherAES256GCM)
	if err != nil {
		return nil, err
	}

	macs, err := usable("MACs", withoutStockSHA1(host.MACs), slices.Concat(good.MACs, weak.MACs))
	if err != nil {
		// The AEAD ciphers work without a MAC.
		ciphers = slices.DeleteFunc(ciphers, needsMAC)
		if len(ciphers) == 0 {
			return nil, err
		}
	}

	hostKeys, err := usable("HostKeyAlgorithms", host.HostKeyAlgorithms, slices.Concat(good.HostKeys, weak.HostKeys))
	if err != nil {
		return nil, err
	}
	return &ssh.ClientConfig{
		Config:            ssh.Config{KeyExchanges: kex, Ciphers: ciphers, MACs: macs},
		HostKeyAlgorithms: hostKeys,
	}, nil
}

func needsMAC(cipher string) bool { return !strings.HasSuffix(cipher, "@openssh.com") }

// usable returns the configured algorithms that are available, with those among
// fastest first. If there are none it fails, because x/crypto would take an empty
// list to mean its defaults.
func usable(keyword string, configured, available []string, fastest ...string) ([]string, error) {
	var list []string
	for _, name := range slices.Concat(fastest, configured) {
		if slices.Contains(configured, name) && slices.Contains(available, name) && !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	if len(list) == 0 {
		return nil, hint.With(NeedsOpenSSH(keyword+" "+strings.Join(configured, ",")),
			"leave out --ssh native, or allow one that awf's own client has: %s", strings.Join(available, ","))
	}
	return list, nil
}

// withoutStockSHA1 drops SHA-1 from OpenSSH's stock list of MACs, known by its
// first entry. It is the only stock list to have any; a user's own is kept whole.
func withoutStockSHA1(macs []string) []string {
	if len(macs) == 0 || macs[0] != "umac-64-etm@openssh.com" {
		return macs
	}
	return slices.DeleteFunc(slices.Clone(macs), func(name string) bool { return strings.Contains(name, "sha1") })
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
