"""The corruptions of Hendrycks and Dietterich (2019)."""

GROUPS = {
    "noise": ("gaussian_noise", "shot_noise", "impulse_noise"),
    "blur": ("defocus_blur", "glass_blur", "motion_blur", "zoom_blur"),
    "weather": ("snow", "frost", "fog", "brightness"),
    "digital": ("contrast", "elastic_transform", "pixelate", "jpeg_compression"),
}
TEST_CORRUPTIONS: tuple[str, ...] = sum(GROUPS.values(), ())
VALIDATION_CORRUPTIONS = ("speckle_noise", "gaussian_blur", "spatter", "saturate")
SEVERITIES = (1, 2, 3, 4, 5)

# AlexNet's error on ImageNet-C in %, averaged over severities: Table 4 of the VITA paper.
ALEXNET_ERRORS = dict(
    zip(
        TEST_CORRUPTIONS,
        (88.6, 89.4, 92.3, 82.0, 82.6, 78.6, 79.8, 86.7, 82.7, 81.9, 56.5, 85.3, 64.6, 71.8, 60.7),
        strict=True,
    )
)

# CRC-32 of ImageNet's 1,000 WordNet ids, sorted and joined by spaces.
IMAGENET_CLASSES_CHECKSUM = 2106917867
