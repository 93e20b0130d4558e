from .batch import map_scans as map_scans
from .encoding import encode_dataset as encode_dataset
from .results import Results as Results
from .run import evaluate as evaluate
