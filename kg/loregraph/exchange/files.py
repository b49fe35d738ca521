"""A world's imports and exports."""

from loregraph.canon.roster import Roster
from loregraph.canon.writing import writing
from loregraph.exchange import readers
from loregraph.exchange.importing import ImportOptions, ImportReport, import_rows
from loregraph.exchange.importing.report import Tally
from loregraph.exchange.importing.rulebooks import adopt_rulebook
from loregraph.exchange.readers.upload import Upload
from loregraph.ledger.ledger import Ledger
from loregraph.retrieval.retrieval import Retrieval


class Files:
    def __init__(self, ledger: Ledger, roster: Roster, retrieval: Retrieval) -> None:
        self._ledger = ledger

    def import_file(
        self, data: bytes, filename: str = "", options: ImportOptions | None = None
    ) -> ImportReport:
        """Import a file, or what `pack` made of some paths, in one write: all or nothing."""
        options, tally = options or ImportOptions(), Tally()
        upload = Upload.unwrapped(data, filename)
        with writing(self._ledger, options.dry_run) as change:
            reread = adopt_rulebook(change, upload, tally)
            change.report("Reading the file", 0, 0)
            reading = readers.Options(
                options.format, options.secret, options.mode, options.kind, change.rulebook.ontology
            )
            rows = list(readers.read(upload.data, filename, reading))
            return import_rows(self._ledger, change, rows, reread, options, tally)
