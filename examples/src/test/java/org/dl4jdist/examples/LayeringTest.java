package org.dl4jdist.examples;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.ArchConfiguration;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.io.ObjectInputStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The layers of docs/architecture.md. Maven keeps the modules apart; this looks inside them. */
class LayeringTest {
  private static final String ROOT = "org.dl4jdist.";
  private static JavaClasses product;

  @BeforeAll
  static void readTheProduct() {
    ArchConfiguration.get().setResolveMissingDependenciesFromClassPath(false);
    product =
        new ClassFileImporter()
            .withImportOption(at -> !at.contains("/test-classes/") && !at.contains("-tests.jar"))
            .importPackages("org.dl4jdist");
  }

  @ParameterizedTest(name = "{0} does not know {1}")
  @CsvSource({
    "collectives.algorithm, collectives.engine",
    "collectives.algorithm, collectives.executor",
    "collectives.algorithm, collectives.transport",
    "collectives.transport, collectives.algorithm",
    "collectives.transport, collectives.engine",
    "collectives.transport, collectives.executor",
    "collectives.executor, collectives.engine",
    "collectives.executor, collectives.transport.tcp",
    "collectives.control, collectives.engine",
    "collectives.control, collectives.transport",
    "collectives.rendezvous, collectives.engine",
    "group, collectives.engine",
    "group, parallel",
    "math, parallel",
    "parallel, collectives.engine",
    "parallel, collectives.transport",
    "parallel.optimizer, parallel.step",
    "parallel.shard, parallel.step",
    "checkpoint, launch",
    "launch, cli"
  })
  void aLowerLayerDoesNotKnowAHigherOne(String lower, String higher) {
    noClasses()
        .that()
        .resideInAPackage(ROOT + lower + "..")
        .should()
        .dependOnClassesThat(resideInAPackage(ROOT + higher + ".."))
        .check(product);
  }

  @Test
  void theEngineAndTheLauncherNeedNoNd4j() {
    noClasses()
        .that()
        .resideInAnyPackage(ROOT + "collectives..", ROOT + "launch..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.nd4j..", "org.deeplearning4j..")
        .check(product);
  }

  @Test
  void nothingUsesUnsafe() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("sun..", "jdk.internal..")
        .check(product);
  }

  @Test
  void whatReadsSocketsOrCheckpointsNeverDeserializes() {
    noClasses()
        .that()
        .resideInAnyPackage(ROOT + "collectives..", ROOT + "group..", ROOT + "checkpoint..")
        .should()
        .dependOnClassesThat()
        .areAssignableTo(ObjectInputStream.class)
        .check(product);
  }
}
