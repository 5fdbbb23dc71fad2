"""accelerate launch eval/clsgan_ablations.py --data DATA --out FOLDER: `cls-gan ablate`, on any devices."""

from cls_gan.cli_evaluation import Ablate
from gan_kit.command_line import run_command

if __name__ == "__main__":
    run_command(Ablate)
