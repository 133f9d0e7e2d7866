"""The limits on requests, documents and collection. The manual's table is generated from them."""

REQUEST_DOCUMENTS = 10_000
UPLOAD_DOCUMENTS = 250_000
REQUEST_BYTES = 64 << 20
DOCUMENT_BYTES = 8 << 20
ID_BYTES = 2_000  # PostgreSQL indexes no row past 2,704 bytes
LABEL_CHARACTERS = 200  # for each name in a path
PATH_BYTES = 4_000
PATH_LEVELS = 50
SCHEME_CATEGORIES = 100_000
MODEL_FILE_BYTES = 1 << 30
WAIT_SECONDS = 60

COLLECTED_DOCUMENTS = 100_000
COLLECTED_BYTES = 1 << 30
