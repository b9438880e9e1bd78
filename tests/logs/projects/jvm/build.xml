<project name="shop">
  <path id="jars">
    <fileset dir="/usr/share/java" includes="junit4.jar hamcrest.jar testng.jar jcommander.jar
      opentest4j.jar apiguardian-api.jar univocity-parsers.jar picocli.jar junit-jupiter-*.jar
      junit-platform-*.jar open-test-reporting-*.jar"/>
    <pathelement path="classes"/>
  </path>
  <property name="sources" value="src/test/java"/>
  <property name="format" value="plain"/>
  <property name="file" value="false"/>
  <property name="test" value="shop.CartTest"/>
  <target name="compile">
    <mkdir dir="classes"/>
    <javac srcdir="${sources}" destdir="classes" classpathref="jars" debug="true" includeantruntime="false"/>
  </target>
  <target name="junit" depends="compile">
    <junit fork="true" printsummary="${file}" failureproperty="failed">
      <classpath refid="jars"/>
      <formatter type="${format}" usefile="${file}"/>
      <test name="${test}"/>
    </junit>
    <fail if="failed" message="One or more tests failed"/>
  </target>
  <target name="console" depends="compile">
    <java classname="org.junit.platform.console.ConsoleLauncher" classpathref="jars" fork="true" failonerror="true">
      <arg line="--disable-banner --disable-ansi-colors --select-class shop.TillTest"/>
    </java>
  </target>
  <target name="text" depends="compile">
    <java classname="org.junit.runner.JUnitCore" classpathref="jars" fork="true" failonerror="true">
      <arg value="shop.CartTest"/>
    </java>
  </target>
  <target name="launcher" depends="compile">
    <junitlauncher failureProperty="failed">
      <classpath refid="jars"/>
      <test name="shop.TillTest"><fork/><listener type="legacy-plain" useLegacyReportingName="true" resultFile="result.txt"/></test>
    </junitlauncher>
    <concat taskname="junitlauncher"><file file="result.txt"/></concat>
    <fail if="failed" message="One or more tests failed"/>
  </target>
  <target name="testng" depends="compile">
    <taskdef resource="testngtasks" classpathref="jars"/>
    <testng classpathref="jars" verbose="2" haltonfailure="true">
      <classfileset dir="classes" includes="**/StockTest.class"/>
    </testng>
  </target>
</project>
