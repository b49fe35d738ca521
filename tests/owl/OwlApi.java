import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import org.semanticweb.owlapi.apibinding.OWLManager;
import org.semanticweb.owlapi.formats.*;
import org.semanticweb.owlapi.model.*;
import org.semanticweb.owlapi.profiles.OWL2DLProfile;

/**
 * Opens, edits and saves ontologies through the OWL API, as Protege does.
 *
 * <p>Each argument is a folder. Its file "opened" is loaded, and the axioms of "edits.ofn" are
 * added if there is one. The folder then gets "violations", the result's departures from OWL 2 DL,
 * and the result saved in each syntax.
 */
public class OwlApi {
    public static void main(String[] folders) throws Exception {
        for (String folder : folders) {
            OWLOntology ontology = load(new File(folder, "opened"));
            File edits = new File(folder, "edits.ofn");
            if (edits.exists()) {
                ontology.addAxioms(load(edits).axioms());
            }
            Files.write(
                    Path.of(folder, "violations"),
                    new OWL2DLProfile().checkOntology(ontology).getViolations().stream()
                            .map(violation -> violation.toString().replace('\n', ' '))
                            .collect(Collectors.toList()));
            save(ontology, new TurtleDocumentFormat(), new File(folder, "turtle"));
            save(ontology, new RDFXMLDocumentFormat(), new File(folder, "rdfxml"));
            save(ontology, new OWLXMLDocumentFormat(), new File(folder, "owlxml"));
            save(ontology, new FunctionalSyntaxDocumentFormat(), new File(folder, "functional"));
            save(ontology, new ManchesterSyntaxDocumentFormat(), new File(folder, "manchester"));
        }
    }

    static OWLOntology load(File file) throws Exception {
        OWLOntologyManager manager = OWLManager.createOWLOntologyManager();
        // Left on, this would mend a fault before the profile check could report it.
        manager.setOntologyLoaderConfiguration(
                manager.getOntologyLoaderConfiguration().setRepairIllegalPunnings(false));
        return manager.loadOntologyFromOntologyDocument(file);
    }

    static void save(OWLOntology ontology, OWLDocumentFormat format, File file) throws Exception {
        ontology.saveOntology(format, IRI.create(file));
    }
}
