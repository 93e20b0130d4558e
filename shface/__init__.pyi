from . import experiment as experiment
from .datasets.dataset import Dataset as Dataset
from .datasets.load import load as load
from .errors import InputError as InputError
from .experiment.batch import map_scans as map_scans
from .experiment.encoding import encode_dataset as encode_dataset
from .experiment.results import Results as Results
from .experiment.run import evaluate as evaluate
from .facemodel.fitted import find_landmarks as find_landmarks
from .facemodel.fitted import front_view as front_view
from .gallery import Gallery as Gallery
from .io.read import read_scan as read_scan
from .matching.methods import make_matcher as make_matcher
from .pipeline import encode as encode
from .pipeline import rebuild as rebuild
from .pipeline import to_mesh as to_mesh
from .plots.svg import save_svg as save_svg
from .plots.tables import to_latex as to_latex
from .scan import Scan as Scan
from .settings import Settings as Settings
from .sphere.coefficients import Coefficients as Coefficients
from .thesis.steps import depth_image as depth_image
from .thesis.steps import registered_face as registered_face

__version__: str
