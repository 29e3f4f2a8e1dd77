package org.dl4jdist.testing;

import static org.dl4jdist.testing.TestData.set;
import static org.dl4jdist.testing.TestModels.adam;
import static org.dl4jdist.testing.TestModels.base;
import static org.dl4jdist.testing.TestModels.dense;
import static org.dl4jdist.testing.TestModels.rnnSoftmax;
import static org.dl4jdist.testing.TestModels.sequence;
import static org.dl4jdist.testing.TestModels.sgd;
import static org.dl4jdist.testing.TestModels.softmax;

import java.util.List;
import java.util.function.Function;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ActivationLayer;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.deeplearning4j.nn.conf.layers.CnnLossLayer;
import org.deeplearning4j.nn.conf.layers.Convolution1DLayer;
import org.deeplearning4j.nn.conf.layers.Convolution3D;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.Deconvolution2D;
import org.deeplearning4j.nn.conf.layers.DepthwiseConvolution2D;
import org.deeplearning4j.nn.conf.layers.GlobalPoolingLayer;
import org.deeplearning4j.nn.conf.layers.LocalResponseNormalization;
import org.deeplearning4j.nn.conf.layers.PoolingType;
import org.deeplearning4j.nn.conf.layers.SeparableConvolution2D;
import org.deeplearning4j.nn.conf.layers.Subsampling1DLayer;
import org.deeplearning4j.nn.conf.layers.SubsamplingLayer;
import org.deeplearning4j.nn.conf.layers.Upsampling2D;
import org.deeplearning4j.nn.conf.layers.ZeroPaddingLayer;
import org.deeplearning4j.nn.conf.layers.convolutional.Cropping2D;
import org.dl4jdist.testing.TestModel.Trait;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Convolutions and pooling in one, two and three dimensions. */
final class ConvolutionModels {
  private static final InputType IMAGE = InputType.convolutional(6, 6, 2);

  private ConvolutionModels() {}

  static List<TestModel> all() {
    return List.of(
        classifier(
            "CNN",
            type ->
                sequence(
                    base(type, adam()),
                    IMAGE,
                    convolution(3),
                    new SubsamplingLayer.Builder(SubsamplingLayer.PoolingType.MAX)
                        .kernelSize(2, 2)
                        .stride(2, 2)
                        .build(),
                    dense(5),
                    softmax(3))),
        classifier(
            "CNN with BatchNorm",
            type ->
                sequence(
                    base(type, adam()),
                    IMAGE,
                    convolution(3),
                    new BatchNormalization(),
                    new ActivationLayer(Activation.ELU),
                    new GlobalPoolingLayer(PoolingType.AVG),
                    softmax(3)),
            Trait.BATCH_NORM),
        TestModel.of(
            "channels last, with BatchNorm",
            type ->
                sequence(
                    base(type, sgd()),
                    InputType.convolutional(6, 5, 2, CNN2DFormat.NHWC),
                    convolution(3),
                    new BatchNormalization(),
                    convolution(2),
                    softmax(3)),
            data -> set(data.normal(6, 5, 2), data.oneHot(3)),
            Trait.BATCH_NORM),
        classifier(
            "strided, padded and dilated convolutions",
            type ->
                sequence(
                    base(type, sgd()),
                    IMAGE,
                    new ConvolutionLayer.Builder(3, 2)
                        .padding(2, 1)
                        .dilation(2, 1)
                        .nOut(3)
                        .activation(Activation.RELU)
                        .build(),
                    new ConvolutionLayer.Builder(2, 4)
                        .stride(1, 2)
                        .convolutionMode(ConvolutionMode.Same)
                        .nOut(2)
                        .build(),
                    new ConvolutionLayer.Builder(3, 1).hasBias(false).stride(2, 2).nOut(2).build(),
                    softmax(3))),
        classifier(
            "separable, depthwise and transposed convolutions",
            type ->
                sequence(
                    base(type, sgd()),
                    IMAGE,
                    new SeparableConvolution2D.Builder(3, 3).nOut(2).build(),
                    new DepthwiseConvolution2D.Builder(2, 2).depthMultiplier(2).build(),
                    new Deconvolution2D.Builder(2, 2).nOut(2).build(),
                    softmax(3))),
        TestModel.of(
            "padding, upsampling and a loss for each pixel",
            type ->
                sequence(
                    base(type, adam()),
                    InputType.convolutional(3, 3, 2),
                    new ZeroPaddingLayer(1, 1),
                    convolution(3),
                    new LocalResponseNormalization.Builder().n(3).build(),
                    new Upsampling2D.Builder(2).build(),
                    new Cropping2D(1, 1),
                    convolution(2),
                    new CnnLossLayer.Builder(LossFunction.MCXENT)
                        .activation(Activation.SOFTMAX)
                        .build()),
            data -> set(data.normal(2, 3, 3), data.oneHot(2, 2, 2))),
        TestModel.of(
            "convolution in time",
            type ->
                sequence(
                    base(type, adam()),
                    InputType.recurrent(3, 6),
                    new Convolution1DLayer.Builder(3).nOut(4).build(),
                    new Subsampling1DLayer.Builder(SubsamplingLayer.PoolingType.AVG)
                        .kernelSize(2)
                        .stride(1)
                        .build(),
                    rnnSoftmax(3)),
            data -> set(data.normal(3, 6), data.oneHot(3, 3))),
        TestModel.of(
            "convolution in three dimensions",
            type ->
                sequence(
                    base(type, sgd()),
                    InputType.convolutional3D(Convolution3D.DataFormat.NCDHW, 3, 3, 3, 1),
                    new Convolution3D.Builder()
                        .kernelSize(2, 2, 2)
                        .dataFormat(Convolution3D.DataFormat.NCDHW)
                        .nOut(2)
                        .build(),
                    dense(4),
                    softmax(3)),
            data -> set(data.normal(1, 3, 3, 3), data.oneHot(3))));
  }

  private static TestModel classifier(
      String name, Function<DataType, Model> builder, Trait... traits) {
    return TestModel.of(name, builder, data -> set(data.normal(2, 6, 6), data.oneHot(3)), traits);
  }

  private static ConvolutionLayer convolution(int channels) {
    return new ConvolutionLayer.Builder(3, 3).nOut(channels).build();
  }
}
