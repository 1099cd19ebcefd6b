import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.security.SecureRandom;
import java.util.HexFormat;

import org.bouncycastle.crypto.SecretWithEncapsulation;
import org.bouncycastle.crypto.generators.CMCEKeyPairGenerator;
import org.bouncycastle.crypto.kems.*;
import org.bouncycastle.crypto.params.*;
import org.bouncycastle.pqc.crypto.hqc.*;

/** Bouncy Castle behind a line protocol: "keygen", "encap PK" and "decap SK CT", all in hex. */
public class Peer {
    static final SecureRandom RANDOM = new SecureRandom();
    static final HexFormat HEX = HexFormat.of();

    static byte[][] parts(SecretWithEncapsulation result) {
        return new byte[][] {result.getEncapsulation(), result.getSecret()};
    }

    static byte[][] hqc(HQCParameters set, String op, byte[] key, byte[] ciphertext) {
        if (op.equals("encap"))
            return parts(new HQCKEMGenerator(RANDOM).generateEncapsulated(new HQCPublicKeyParameters(set, key)));
        if (op.equals("decap"))
            return new byte[][] {new HQCKEMExtractor(new HQCPrivateKeyParameters(set, key)).extractSecret(ciphertext)};
        var generator = new HQCKeyPairGenerator();
        generator.init(new HQCKeyGenerationParameters(RANDOM, set));
        var pair = generator.generateKeyPair();
        return new byte[][] {
            ((HQCPublicKeyParameters) pair.getPublic()).getEncoded(),
            ((HQCPrivateKeyParameters) pair.getPrivate()).getEncoded(),
        };
    }

    static byte[][] mceliece(CMCEParameters set, String op, byte[] key, byte[] ciphertext) {
        if (op.equals("encap"))
            return parts(new CMCEKEMGenerator(RANDOM).generateEncapsulated(new CMCEPublicKeyParameters(set, key)));
        if (op.equals("decap"))
            return new byte[][] {new CMCEKEMExtractor(new CMCEPrivateKeyParameters(set, key)).extractSecret(ciphertext)};
        var generator = new CMCEKeyPairGenerator();
        generator.init(new CMCEKeyGenerationParameters(RANDOM, set));
        var pair = generator.generateKeyPair();
        return new byte[][] {
            ((CMCEPublicKeyParameters) pair.getPublic()).getEncoded(),
            ((CMCEPrivateKeyParameters) pair.getPrivate()).getEncoded(),
        };
    }

    /** The one argument is Bouncy Castle's name of the parameter set. */
    public static void main(String[] arguments) throws Exception {
        String name = arguments[0];
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;) {
            String[] words = line.split(" ");
            byte[] key = words.length > 1 ? HEX.parseHex(words[1]) : null;
            byte[] ciphertext = words.length > 2 ? HEX.parseHex(words[2]) : null;
            byte[][] results = name.startsWith("hqc")
                ? hqc((HQCParameters) HQCParameters.class.getField(name).get(null), words[0], key, ciphertext)
                : mceliece((CMCEParameters) CMCEParameters.class.getField(name).get(null), words[0], key, ciphertext);
            for (byte[] result : results) System.out.print(HEX.formatHex(result) + " ");
            System.out.println();
        }
    }
}
